"""Tools that read the web: a page, a search, a calendar feed."""
