"""Judges whether one fact replaces another, for the starter model, which cannot do so itself."""
