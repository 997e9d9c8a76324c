"""What someone missed in a room: first what waits for them, then decisions and dates, each with who said it."""
