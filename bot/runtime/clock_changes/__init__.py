"""What Kith does when the wall clock is set."""
