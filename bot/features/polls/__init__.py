"""One question to several people: polls, finding a time, stand-ups and /ask."""
