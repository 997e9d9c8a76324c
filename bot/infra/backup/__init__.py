"""Makes, checks and loads backups."""
