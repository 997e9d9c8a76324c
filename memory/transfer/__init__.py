"""Exporting, restoring and merging the whole of a person's memory."""
