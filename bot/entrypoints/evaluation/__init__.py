"""Scores a model on Kith's own jobs, by playing short conversations through a whole Kith."""
