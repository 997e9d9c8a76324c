"""Following a person's calendars, and finding a time that suits everyone without showing anyone's events."""
