"""Alerts the owners to failures that only they can fix."""
