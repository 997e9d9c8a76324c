"""Recognises wishes about how Kith should write, such as "shorter, please", so that they hold from the next reply."""

import re
from typing import NamedTuple

from memory.text.normalization import fold


class Wish(NamedTuple):
    attribute: str
    value: str
    text: str


_OPENING = r"(?:(?:please|pls|kith|ok|and|just|from now on|in future|always|could you|can you|would you),? )*"
_CLOSING = r"(?:,? (?:please|pls|thanks|from now on|in future|next time|with me|for me|any ?more|at all))*"
_REPLIES = r"(?:answers?|repl(?:y|ies)|responses?|messages?)"
_A_BIT = r"(?:(?:a bit|a little|much|more|very|really) )*"
_WANT = r"(?:i(?:'d)? (?:prefer|like|want)|give me|use|write|send)"
_STOP = (
    r"(?:no(?: more)?|fewer|less|stop(?: using| with the)?|(?:don't|do not|never) use|drop the|i (?:hate|don't like))"
)


def _manner(adjectives: str, alone: str) -> str:
    some = rf"{_A_BIT}(?:{adjectives})(?:(?:,| and) \w+)?"
    return (
        rf"(?:be|answer|reply|(?:keep|make) (?:it|things|(?:your |the )?{_REPLIES})) {some}"
        rf"|(?:{_WANT} )?{some} {_REPLIES}|{_A_BIT}(?:{alone})"
    )


_WORDINGS = {
    Wish("reply length", "short", "Prefers short replies"): (
        _manner("short(?:er)?|brief(?:er|ly)?|concise(?:ly)?|terse", "shorter|briefer|more concise")
        + rf"|(?:be )?less (?:wordy|verbose)|your {_REPLIES} (?:are|is) (?:way |far )?too (?:long|wordy)"
        + "|(?:回答|回复|说得?)?(?:简短|简洁|短)一?[点些]|太啰嗦了|"
        + "别(?:那么|这么)?啰嗦|(?:回答|回复)太长了|我喜欢简[短洁]的回[答复]"
    ),
    Wish("reply length", "long", "Prefers long, detailed replies"): (
        _manner("long(?:er)?|detailed|thorough", "more verbose")
        + rf"|your {_REPLIES} (?:are|is) too short"
        + "|(?:回答|回复)(?:详细|长)一?[点些]|(?:回答|回复)太短了|我喜欢详细的回[答复]"
    ),
    Wish("emoji", "none", "Prefers replies without emoji"): rf"{_STOP} emojis?|(?:别|不要)再?[用发]表情(?:符号)?了?",
    Wish("emoji", "some", "Likes emoji in replies"): rf"(?:{_WANT}(?: more)?|more) emojis?|多用点?表情(?:符号)?",
    Wish("formality", "formal", "Prefers a formal tone"): _manner("formal(?:ly)?", "more formal")
    + "|(?:说话|语气)?正式一?[点些]",
    Wish("formality", "casual", "Prefers a casual tone"): (
        _manner("casual(?:ly)?|informal(?:ly)?", "more casual")
        + "|(?:be )?less formal|(?:说话|语气)(?:随意|轻松)一?[点些]"
    ),
    Wish("lists", "none", "Prefers prose to bullet points"): rf"{_STOP} (?:bullet(?: point)?s|bullet lists)",
    Wish("lists", "some", "Prefers bullet points"): rf"{_WANT} bullet(?: point)?s",
}
_PATTERNS = {
    wish: re.compile(rf"{_OPENING}(?:请你?|以后|麻烦)*(?:{wording}){_CLOSING}吧?(?:,谢谢)?")
    for wish, wording in _WORDINGS.items()
}
_MAX_CHARACTERS = 400


def wishes(text: str) -> list[Wish]:
    return [wish for wish in _read(text) if wish]


def is_only_wish(text: str) -> bool:
    read = _read(text)
    return bool(read) and all(read)


def _read(text: str) -> list[Wish | None]:
    """A sentence counts only if it is a wish from end to end, so "make my essay shorter" is none."""
    if len(text) > _MAX_CHARACTERS:
        return []
    parts = [part.strip() for part in re.split(r"[.!?。\n]+", fold(text)) if part.strip()]
    return [next((wish for wish, pattern in _PATTERNS.items() if pattern.fullmatch(part)), None) for part in parts]
