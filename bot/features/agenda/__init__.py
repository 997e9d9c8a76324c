"""One agenda from every feature: /agenda, the digests of people and rooms, and birthdays. It needs no model."""
