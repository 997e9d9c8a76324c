"""What Kith notes of each member of a room."""
