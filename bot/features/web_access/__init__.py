"""Signing in to the web page, and the tokens of sessions and calendar feeds."""
