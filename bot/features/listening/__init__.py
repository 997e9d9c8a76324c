"""Whether Kith overhears a room, for how long it keeps that, and who is left out."""
