"""Takes back a person's changes, from the journal."""
