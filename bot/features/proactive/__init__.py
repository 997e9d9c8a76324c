"""Messages that Kith sends unasked: follow-ups, proposals and the morning digest."""
