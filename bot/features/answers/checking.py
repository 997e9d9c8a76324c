"""Checks a model's reply against its source. Pure functions."""

import re

from bot.infra.i18n import Markup, escaped
from memory.text.normalization import plain

LONGEST_REPLY = 700
_CODE = re.compile(r"`([^`\n]+)`")
# This finds links, addresses, paths, file names, options and mentions.
_TECHNICAL = re.compile(
    r"[\w.+-]+://[!-&*-_a-~]+|(?<![\w/])[~.]?/\w[\w./*-]*|(?<![\w-])--?[a-z][\w-]*|[\w.+-]*@[\w.-]+"
    r"|[\w.-]*\w\.[a-z]{2,}[\w./?=&%#-]*|[^\x00-\x7f\s]+\.[^\x00-\x7f\s]{2,}",
    re.ASCII | re.IGNORECASE,
)
_NUMBER = re.compile(r"\d++(?![月월])(?:[.,:]\d+)*")  # Chinese, Japanese and Korean name a month by its number.


def is_supported(reply: str, quote: str, source: str) -> bool:
    """Whether the source has the quote, and each command, link and number of the reply."""
    in_one_line = " ".join(source.split())
    return (
        0 < len(reply.strip()) <= LONGEST_REPLY
        and bool(plain(quote))
        and plain(quote) in plain(source)
        and all(" ".join(code.split()) in in_one_line for code in _CODE.findall(reply))
        and _technical(reply) <= _technical(source)
        and _numbers(reply) <= _numbers(source)
    )


def with_only_code_marks(reply: str) -> Markup:
    """A reply may mark a command as code. Any other markup, such as a link with a label, is shown as it is."""
    pieces = _CODE.split(reply.strip())
    return Markup("".join(f"`{piece}`" if index % 2 else escaped(piece) for index, piece in enumerate(pieces)))


def _technical(text: str) -> set[str]:
    return {found.rstrip(".,;:!?") for found in _TECHNICAL.findall(text)}


def _numbers(text: str) -> set[str]:
    """Languages differ in the sign between a number's digits."""
    return {re.sub(r"\D", ".", number) for number in _NUMBER.findall(text)}
