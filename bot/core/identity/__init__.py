"""People, their accounts and rooms, and who is in which room."""
