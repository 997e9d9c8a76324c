"""Search. `SearchStore` holds all that can be found, and each worker keeps an index of it in memory."""
