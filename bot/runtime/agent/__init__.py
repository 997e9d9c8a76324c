"""The agent: one model call for a simple message, and a stored state machine for a task."""
