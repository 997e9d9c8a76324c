"""Finding things. The catalogue lists all that can be found; each worker keeps an index of it in memory."""
