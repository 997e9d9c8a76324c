"""Services that several features call. They are built on the rest of `core`, which does not import them."""
