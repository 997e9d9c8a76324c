"""Turns formatting that carries meaning into plain text, for documents and web pages alike."""
