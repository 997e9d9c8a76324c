"""The MongoDB database and what memory keeps in it."""
