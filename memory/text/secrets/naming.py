"""What the words around a secret say of it."""

from collections.abc import Sequence

import regex

from memory.text.secrets import words
from memory.text.secrets.found import MARK, FoundSecret
from memory.text.secrets.labelled import LABEL, LINK, is_function_word
from memory.text.terms import words as split_words

_LONGEST_LABEL = 80
_CLAUSE_END = regex.compile(r"[.,;!?](?:\s+|$)|[\n。，；！？]")
_TRAILING_LINK = regex.compile(rf"(?i)(?:{LINK}| {words.BECOMES})?[\s\"'`*“„«‘「(]*$")
_LEADING = regex.compile(r"(?i)^[^\p{L}\p{N}]*(?:(?:and|und|y|et|e|и|that|the|please|remember|note|fyi|btw):? )*")
_WIFI = regex.compile(rf"(?i){words.WIFI}")
_CODE = regex.compile(rf"(?i)\b{words.CODES}\b|{words.UNSPACED_CODES}")
_LINK_WORD = regex.compile(rf"{words.IS}|{words.UNSPACED_IS}|{words.OF}|の|です|cuál|quel|qual|какой|new|neues?|nueva")
_LONGEST_BARE_STATEMENT = 120


def labels_of(text: str, found: Sequence[FoundSecret]) -> list[str]:
    """Returns, for each secret, the words of its clause that come before it, or else after it. They may be empty."""
    starts, ends = [0, *(secret.end for secret in found)], [*(secret.start for secret in found), len(text)]
    between = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    return [_before(between[position]) or _after(between[position + 1]) for position in range(len(found))]


def names_a_credential(text: str) -> bool:
    return bool(LABEL.search(text) or _CODE.search(text))


def credential_kind(text: str) -> str | None:
    """The kind of credential that a text names, such as "password" or "pin", whatever its language."""
    return label.lastgroup if (label := LABEL.search(text)) else None


def topic_words(text: str) -> list[str]:
    """The words that say which credential is meant. "The Wi-Fi password" and "WLAN-Kennwort" both give "wifi"."""
    rest = LABEL.sub(lambda label: " wifi " if _WIFI.search(label[0]) else " ", text)
    remaining = split_words(_WIFI.sub(" wifi ", rest))
    return [word for word in remaining if not (is_function_word(word) or _LINK_WORD.fullmatch(word))]


def is_only_a_mark(text: str) -> bool:
    """Whether a text says no more than "the wifi password is [secret]" does."""
    if MARK not in text or len(text) > _LONGEST_BARE_STATEMENT or "?" in text or "？" in text:
        return False
    rest = text.replace(MARK, " ")
    return len(topic_words(rest)) <= (1 if credential_kind(rest) else 0)


def _before(text: str) -> str:
    lead = _TRAILING_LINK.sub("", text[-4 * _LONGEST_LABEL :], count=1)
    label = _LEADING.sub("", _CLAUSE_END.split(lead)[-1]).strip()
    return label if len(label) <= _LONGEST_LABEL else label[-_LONGEST_LABEL:].split(" ", 1)[-1]


def _after(text: str) -> str:
    clause = _CLAUSE_END.split(text[:_LONGEST_LABEL])[0]
    return _LEADING.sub("", regex.sub(rf"(?i)^(?:{LINK})", "", clause)).strip()
