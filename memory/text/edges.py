"""Patterns for where a word starts and ends, in any script. They need the `regex` package."""

import regex

# Unicode's classes for line breaking tell the scripts that are written without spaces. Korean joins its particles on.
SPACED_LETTER = r"(?:(?![\p{lb=ID}\p{lb=CJ}\p{lb=NS}\p{lb=SA}\p{Hangul}])[\p{L}\p{M}])"
_IN_A_WORD = rf"(?:{SPACED_LETTER}|\d)"
WORD_EDGE = rf"(?!(?<={_IN_A_WORD}){_IN_A_WORD})"
"""Matches anywhere but inside a word of a script with spaces."""


def whole(*texts: str) -> str:
    """A pattern for any of these texts, where it is not part of a longer word. The longest is tried first."""
    return f"{WORD_EDGE}(?:{'|'.join(map(regex.escape, sorted(texts, key=len, reverse=True)))}){WORD_EDGE}"
