"""The chat platforms, behind one small protocol. Knows nothing of memory or models."""
