"""Decides from a reply's text whether it suits speech or a chart."""

import re
from dataclasses import dataclass

from bot.infra.i18n import language_of

_SPOKEN_CHARACTERS = 900
_UNSPEAKABLE = re.compile(r"^\s*(?:[-*+•#|]|\d+[.)、])\s|`|https?://|www\.|\S@\S", re.MULTILINE)
_POINT = re.compile(
    r"\s*(?:[-*+•|]|\d+\.(?=\s))?\s*(?P<label>[^|\n]{1,30}?)\s*(?:[:：|]|\s[–—-]\s)\s*"
    r"(?P<before>[$€£¥]?)(?P<number>[-−]?\d{1,3}(?:,\d{3}){1,4}(?:\.\d+)?|[-−]?\d{1,15}(?:\.\d+)?)"
    r"\s?(?P<after>%|°[CF]?|[^\W\d]{0,8})\s*\|?\s*"
)
_CLOCK = ("am", "pm", "点", "时")
_POINTS = range(4, 41)
_SCRIPTS = {"ja": "぀-ヿ", "ko": "가-힯", "ru": "а-я", "el": "α-ω", "ar": "ء-ي", "hi": "ऀ-ॿ"}
_COMMON_WORDS = {
    "en": "the and you your is are it to of that for with i have will that's it's i'm i'll this be not what",
    "es": "el los las y es que por con para una está tu muy pero",
    "pt": "os é que não uma com para você está seu sua muito em",
    "fr": "le les et est vous tu que une des pas pour avec je",
    "de": "der die das und ist du sie nicht ein eine mit ich zu",
    "it": "il è che di non una per con sono gli tuo",
}


@dataclass(frozen=True)
class Series:
    points: list[tuple[str, float]]
    unit: str


def suits_speech(text: str) -> bool:
    return len(text) <= _SPOKEN_CHARACTERS and not _UNSPEAKABLE.search(text)


def spoken_language(text: str, usual: str) -> str:
    """Returns the text's language, or "" if that is unclear, since the wrong voice is worse than none."""
    lowered = text.lower()
    if language_of(text) == "zh":
        return "zh"
    for language, letters in _SCRIPTS.items():
        if len(re.findall(f"[{letters}]", lowered)) > len(text) / 5:
            return language
    words = re.findall(r"[\w']+", lowered.replace("’", "'"))
    counts = {language: sum(word in common.split() for word in words) for language, common in _COMMON_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else usual if len(words) < 6 and text.isascii() else ""


def series_in(text: str) -> Series | None:
    """Returns the longest run of lines that each give a label and one number, all in the same unit."""
    runs = [Series([], "")]
    for line in text.replace("**", "").splitlines():
        point = _POINT.fullmatch(line) if len(line) < 80 else None
        # In "Lunch 12:30" the colon is a clock's.
        if point is None or point["after"].lower() in _CLOCK or re.search(r"\d:\d\d(?!\S*[:|])\s*\w*\s*\|?$", line):
            runs.append(Series([], ""))
            continue
        if (unit := point["before"] + point["after"]) != runs[-1].unit:
            runs.append(Series([], unit))
        runs[-1].points.append((point["label"], float(point["number"].replace(",", "").replace("−", "-"))))
    longest = max(runs, key=lambda run: len(run.points))
    return longest if len(longest.points) in _POINTS and "```" not in text else None
