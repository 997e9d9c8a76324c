"""Commands, shortcuts, buttons and typed answers."""
