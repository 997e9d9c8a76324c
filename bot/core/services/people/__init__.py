"""Finds people by name, checks who is in a room, and keeps their languages, time zones and quiet hours."""
