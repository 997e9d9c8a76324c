"""Reminders, which are sent word for word, and scheduled tasks, which run the agent."""
