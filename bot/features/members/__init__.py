"""Newcomers, leavers, and what admins decide about people."""
