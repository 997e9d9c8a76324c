"""The versions of what `bot` stores. The memory library versions its own collections."""
