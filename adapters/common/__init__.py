"""Code that the platform adapters share."""
