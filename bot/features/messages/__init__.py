"""Passing a person's words on to others who share a room with them, and bringing the answers back."""
