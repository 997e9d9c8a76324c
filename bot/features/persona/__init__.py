"""Kith's name and character, which each person and room can change."""
