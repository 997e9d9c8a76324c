"""Tells a title from the text or the version that follows it."""

import re

_COLONS = re.compile(
    r"""
    (?<![!-~]) [!-~]+ (?=:(?:\s|$)|：(?!\d\d))          # a word that ends at the separator, whatever it holds
    | (?<![a-z]) [a-z]+://[!-~]*? (?=:?(?:[^!-~]|$))    # a web address
    | (?:\.\w+|localhost):\d+                           # a host and its port
    | (?<!\w) (?:[0-9a-f]{0,4}:){2,} [0-9a-f]{1,4}\b    # an IPv6 or hardware address
    | \bmailto: | \b[a-z]:\\
    | (?<=\d):(?=\d) | (?<=\d)：(?=\d\d(?!\d).*[:：])    # a time
    | (?P<separator>[:：])
    """,
    re.VERBOSE | re.IGNORECASE,
)


def split_title(words: str) -> tuple[str, str]:
    """Split at the first colon that is not part of a time or an address. With no such colon, the text is empty."""
    colon = next((found for found in _COLONS.finditer(words) if found["separator"]), None)
    return (words[: colon.start()], words[colon.end() :].lstrip(" ")) if colon else (words, "")


def split_version(words: str) -> tuple[str, int | None]:
    """Takes a last word such as "2" or "v2" for a version. The caller first tries all the words as a title."""
    found = re.fullmatch(r"(.*\S)\s+[vV]?(\d{1,6})", words, re.DOTALL)
    return (found[1], int(found[2])) if found else (words, None)
