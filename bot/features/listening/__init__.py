"""Whether Kith overhears a room, for how long it keeps that, who is left out, and what it offers there."""
