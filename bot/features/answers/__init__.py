"""Answers a room's repeated questions from its admins' documents and accepted answers, and lists the others."""
