"""The stored questions. Each is answered once, by a button or in words."""
