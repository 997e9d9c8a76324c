"""A module for each part of the page. Each has a `router`."""
