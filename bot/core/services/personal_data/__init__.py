"""Erasing, merging and exporting all that Kith holds about a person, from what each feature has registered."""
