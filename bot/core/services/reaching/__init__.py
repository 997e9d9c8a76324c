"""Who may be reached through Kith: those who share a room with the sender now, and have not blocked them."""
