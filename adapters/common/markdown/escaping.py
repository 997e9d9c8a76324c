"""Keep a person's words from becoming markup."""

import re

# The match leaves out closing punctuation, which belongs to the sentence.
URL = re.compile(r"https?://[!#-&(-;=?-\[\]_a-z~]*[\w/=#%&+-]", re.ASCII)

_INLINE = re.compile(r"[\\`*_\[\]<>~|]|&(?=#?\w{1,32};)")
_BLOCK_MARKER = re.compile(r"^(\d{1,9}(?=[.)])|(?=[#+=-]))")
_EDGE_SPACE = re.compile(r"^\s|\s\Z")


def literal(text: str) -> str:
    """Returns CommonMark that shows `text` exactly as typed, with its line breaks and usable links."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    body = text.rstrip("\n")
    # A backslash breaks a line anywhere but at the end of a paragraph.
    return "\\\n".join(map(_line, body.split("\n"))) + "&#10;" * (len(text) - len(body))


def keep_inline(line: str) -> str:
    """Stop the start of an inline fragment from opening a heading or a list."""
    return _BLOCK_MARKER.sub(r"\1\\", line)


def _line(line: str) -> str:
    pieces, position = [], 0
    for link in URL.finditer(line):
        pieces += [_INLINE.sub(r"\\\g<0>", line[position : link.start()]), f"<{link[0]}>"]
        position = link.end()
    pieces.append(_INLINE.sub(r"\\\g<0>", line[position:]))
    return _EDGE_SPACE.sub(lambda space: f"&#{ord(space[0])};", keep_inline("".join(pieces)))
