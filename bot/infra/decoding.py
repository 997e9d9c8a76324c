"""Decodes text files, whichever encoding they were saved in."""

import chardet


def decode(content: bytes) -> str:
    """Returns the text, with newlines as `\\n`."""
    return content.decode(encoding_of(content), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(content: bytes) -> str:
    """Returns the encoding of a file that starts with these bytes. An ASCII start counts as UTF-8."""
    found = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1)
    return found["encoding"] if found["encoding"] and found["encoding"] != "ascii" else "utf-8"
