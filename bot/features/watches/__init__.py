"""Following pages, feeds, calendars and folders, and reporting what changes."""
