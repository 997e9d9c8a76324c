"""Importing history from other programs, and exporting a person's data."""
