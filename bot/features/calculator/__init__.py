"""Exact arithmetic on numbers and dates, which models get wrong."""
