"""Routines that people look after together: who is told, and the record of each time."""
