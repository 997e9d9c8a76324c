"""To-do and other lists. A list belongs to the person or the room where it was made."""
