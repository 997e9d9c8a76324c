"""Readers for each kind of file that can be imported. They block, so call them in a thread."""
