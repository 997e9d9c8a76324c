"""Brings a restored database in line with what has happened since its backup."""
