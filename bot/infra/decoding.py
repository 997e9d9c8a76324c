"""Text files as people's programs save them."""

import codecs

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_LIKELY = ["cp1252", "gb18030", "big5", "utf_16_le", "utf_16_be", "shift_jis", "euc_kr", "cp1251"]


def decode(content: bytes) -> str:
    """The text, with newlines as `\\n`."""
    return content.decode(encoding_of(content), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(content: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    if content.count(0) * 20 <= len(content):  # a stray NUL is no sign of UTF-16
        try:
            codecs.getincrementaldecoder("utf-8")().decode(content)
        except UnicodeDecodeError:
            pass
        else:
            return "utf-8"
    from charset_normalizer import from_bytes

    guess = from_bytes(content, cp_isolation=_LIKELY).best()
    return guess.encoding if guess else "cp1252"
