"""The log of what was said, and the summaries of finished conversations."""
