"""What plugins add to a model's prompt."""
