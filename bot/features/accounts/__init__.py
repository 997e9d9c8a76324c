"""Letting people and rooms in, linking accounts, and each person's name, language and time zone."""
