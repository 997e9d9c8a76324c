"""Saving files and links, browsing them by topic, and citing them."""
