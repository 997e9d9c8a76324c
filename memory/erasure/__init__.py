"""Erasing a message, a fact or a person, together with everything derived from it."""
