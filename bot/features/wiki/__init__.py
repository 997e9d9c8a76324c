"""The wiki and notes, their Git folders, and the dreams (memory consolidation) that write them."""
