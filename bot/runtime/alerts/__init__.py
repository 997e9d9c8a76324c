"""Trouble that only an owner can mend."""
