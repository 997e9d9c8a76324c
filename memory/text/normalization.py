"""Gives one spelling to texts that differ only in how they are written."""

import re
import unicodedata

import regex
from anyascii import anyascii

_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
# Unicode's normal form would make 104 of 10⁴, and 11⁄2 of 1½.
_BEFORE_A_RAISED_DIGIT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁺⁻])")
_BEFORE_A_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_MEANINGFUL = regex.compile(
    r"[\p{L}\p{M}\p{N}\p{S}#%‰&@]"
    r"|(?<=\d)(?:[.,:/-]| (?=\d))(?=\d)"  # 2.5, 25 and 2 5 are different numbers
    r"|(?<![\w-])[-.](?=\d)|(?<=\w)-(?![\w-])"  # as in -5, .5 and blood type A-
)
# Writers may leave out accents, and the vowel points of Hebrew and Arabic. The marks of Indic scripts, Thai and
# kana are part of the spelling, and so is the breve of Cyrillic й.
_OPTIONAL_MARKS = regex.compile(r"(?V1)(?!(?<=и)\u0306)[\p{Mn}&&[\u0300-\u036f\u0591-\u05c7\u064b-\u0670]]|\u0640")
_FULL_STOPS = regex.compile(r"(?rV1)[\p{Sentence_Terminal}--[!?！？]]*")
_LATIN_OR_DIGIT = regex.compile(r"(?V1)[[\p{Latin}\d]--\p{ASCII}]")


def fold(text: str) -> str:
    """Returns one spelling for texts that differ only in case, width, invisible characters or kind of apostrophe."""
    if text.isascii():
        return text.lower()
    text = text.replace("\ufdfa", " ").replace("\ufdfb", " ")  # each of these two signs would become a whole phrase
    text = _BEFORE_A_FRACTION.sub(" ", _BEFORE_A_RAISED_DIGIT.sub("^", text))
    # Sorting a run of combining marks takes quadratic time, so a long one is broken up, as Unicode advises.
    text = _MANY_MARKS.sub("\\g<0>\u034f", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("’", "'")


def plain(text: str) -> str:
    """Returns a key for comparing texts. Letters, marks, digits and signs count, and spaces and punctuation do not."""
    return "".join(_MEANINGFUL.findall(fold(text)))


def without_full_stop(text: str) -> str:
    """Drop the full stop of a sentence in any script, so that it can be put inside another."""
    stops = _FULL_STOPS.match(text)
    return text[: stops.start()] if stops else text


def unaccented(folded: str) -> str:
    """Returns a folded text as someone would type it without accents."""
    if folded.isascii():
        return folded
    bare = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", folded)))
    return _LATIN_OR_DIGIT.sub(lambda found: anyascii(found[0]).lower() or found[0], bare)
