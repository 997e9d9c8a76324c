"""What the model costs, and the daily budget: /usage, /budget and the notices to owners."""
