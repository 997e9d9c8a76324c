"""Normalizes a message, so that the grammar's rules need to know only one spelling of each word.

The result has lower case, simplified Chinese, one space between Latin tokens, English numbers as digits, and common
typos corrected.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from rapidfuzz.distance import OSA


def words(*lines: str) -> list[str]:
    return " ".join(lines).split()


def read_table(package: str, name: str) -> list[tuple[str, str]]:
    """Returns the `key: values` lines of one of a package's data files."""
    lines = files(package).joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.partition(":")[::2] for line in lines if line and not line.startswith("#")]


def is_chinese(text: str) -> bool:
    return re.search(r"[\u4e00-\u9fff]", text) is not None


DAY_NAMES = words("monday tuesday wednesday thursday friday saturday sunday")
MONTH_NAMES = words("january february march april may june july august september october november december")

# A comma is a decimal sign only in halves and quarters of a unit of time. "At 8,12" and "2,3 hours" are lists.
_TOKEN = re.compile(
    r"""https?://[!-~]+ | [ap]\.m\b\.? | \b[ap]\ m\b(?!') | '?(?<![a-z])o\ ?'?\ ?clock\b
    | \d{1,3}(?:,\d{3})+(?!\d)
    | (?:(?<![\d:.,/-])(?<!\bat\ )\d+(?:[,'](?:50?|[27]5)|[·٫]\d\d?|\ ?[¼½¾])|(?<![^ ])(?:[.,]\d\d?|[¼½¾]))
      (?=\ ?(?:(?:[hdw]|hrs?|(?:hour|min|minute|sec|second|day|week|month|year)s?)\b|个|小时|钟头|分钟|天|周))
    | \d+(?:st|nd|rd|\ ?th)(?![a-z]) | \d+(?::\d\d)+ | \d+(?:\.\d+)+ | \d+(?:/\d+)+ | \d+(?:-\d+)+(?!:|\d)
    | \d+ | [a-z]+(?:'[a-z]+)? | \S""",
    re.VERBOSE | re.ASCII,
)
_SIMPLIFIED = str.maketrans(
    "點鐘鍾時後週禮個號兩從開記醒幫請說訴設鬧頭這間過現來會兒裡裏曆農刪銷遲態為麼嗎們別給叫聲訂務報總結節聖誕國慶勞動當準約還沒價幾長換調暫歲曉’‘`",
    "点钟钟时后周礼个号两从开记醒帮请说诉设闹头这间过现来会儿里里历农删销迟态为么吗们别给叫声订务报总结节圣诞国庆劳动当准约还没价几长换调暂岁晓'''",
)


_SPELLINGS = {
    variant: word for word, variants in read_table(__package__, "spellings.txt") for variant in variants.split()
}
_CORRECTABLE = [
    *DAY_NAMES,
    *(name for name in MONTH_NAMES if len(name) > 6),
    *words("tomorrow tonight today morning afternoon evening midnight minutes remind reminder weekday weekend"),
]
# These are real words, although they lie within a typo of a correctable one.
_NEVER_CORRECTED = {
    *_CORRECTABLE,
    *(f"{word}s" for word in _CORRECTABLE),
    *words("sundae sundry mourning moaning mooring toddy minuet minuets eventing weakened weekly workday"),
    *words("match marsh house hoops weeds mouths dads dams jury judy jane jude junk augusta day week month hours"),
    *words("reminded reminding remainder remained rewind remand remember reminisce"),
}
# These words are so short that a typo of one is corrected only beside a number.
_CORRECTABLE_BESIDE_NUMBERS = words("march april june july august hours days weeks months")
_CARDINALS = words(
    "zero one two three four five six seven eight nine ten",
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
)
_ORDINALS = words(
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth",
    "eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
)
_TENS = {word: 10 * tens for tens, word in enumerate(words("twenty thirty forty fifty sixty seventy eighty ninety"), 2)}
_NUMBERS = {
    **{word: str(number) for number, word in enumerate(_CARDINALS)},
    **{word: f"{number}th" for number, word in enumerate(_ORDINALS)},
    **{word: str(number) for word, number in _TENS.items()},
    "thirtieth": "30th",
}
_UNITS = {*_CARDINALS[1:10], *_ORDINALS[1:10]}
_FRACTIONS = {"¼": "25", "½": "5", "¾": "75"}
_END_CHARACTERS = 1500
_CALENDAR_UNITS = set(words("day days week weeks month months year years"))


class _Token(NamedTuple):
    word: str
    start: int
    end: int


class NormalizedText:
    """Holds the normalized text, `plain`, and maps positions in it back to the original.

    Set `literal` for text that may hold no time at all. Typos are then left alone ("Frida" is not Friday), and a number
    word becomes digits only before a calendar unit ("which one may" is not 1 May).
    """

    def __init__(self, original: str, *, literal: bool = False) -> None:
        self.original = original
        self._tokens = list(_convert_numbers(_tokens_of_ends(original, literal), literal))
        self._offsets: list[int] = []
        pieces, length, follows_latin = [], 0, False
        for token in self._tokens:
            space = " " * (follows_latin and token.word.isascii())
            self._offsets.append(length + len(space))
            pieces.append(space + token.word)
            length, follows_latin = length + len(pieces[-1]), token.word.isascii()
        self.plain = "".join(pieces)

    def original_text(self, start: int, end: int | None = None) -> str:
        """Returns what the person typed for the tokens that begin between these positions of `plain`."""
        first = bisect_left(self._offsets, start)
        last = len(self._tokens) if end is None else bisect_right(self._offsets, end - 1)
        return self.original[self._tokens[first].start : self._tokens[last - 1].end] if first < last else ""


def _tokens_of_ends(original: str, literal: bool) -> list[_Token]:
    """Tokenizes only the two ends of a long text, where a time would be named. The middle becomes one token."""
    if len(original) <= 3 * _END_CHARACTERS:
        return _tokens(original, literal)
    rest = len(original) - _END_CHARACTERS
    last = (_Token(word, rest + start, rest + end) for word, start, end in _tokens(original[rest:], literal))
    return [*_tokens(original[:_END_CHARACTERS], literal), _Token("…", _END_CHARACTERS, rest), *last]


def _tokens(original: str, literal: bool) -> list[_Token]:
    folded = "".join(map(_fold_character, original)).translate(_SIMPLIFIED)
    folded = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", folded)
    return [_Token(_standard_spelling(found[0], literal), *found.span()) for found in _TOKEN.finditer(folded)]


@lru_cache(maxsize=4096)
def _fold_character(character: str) -> str:
    """Removes a character's case and accents. The result is one character, so positions do not shift."""
    if character.isspace():
        return " "
    decomposed = unicodedata.normalize("NFKD", character.lower())
    return decomposed[0] if all(map(unicodedata.combining, decomposed[1:])) else character


@lru_cache(maxsize=4096)
def _standard_spelling(word: str, literal: bool) -> str:
    if word.startswith(("http://", "https://")):
        return "url"
    if re.fullmatch(r"[ap][. ]m\.?|'?o[ ']*clock", word):
        return re.sub(r"[. ']", "", word)
    if ordinal := re.fullmatch(r"(\d+)(?:st|nd|rd| ?th)", word):
        return f"{ordinal[1]}th"
    if decimal := re.fullmatch(r"(\d*)(?:[.,'·٫](\d\d?)| ?([¼½¾]))", word, re.ASCII):
        return f"{decimal[1] or 0}.{decimal[2] or _FRACTIONS[decimal[3]]}"
    if word[0].isdigit():
        return word.replace(",", "")
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if word.endswith("'s"):
        return _standard_spelling(word[:-2], literal) + "'s"
    if literal or not 5 <= len(word) <= 12 or word in _NEVER_CORRECTED:
        return word
    distance, nearest = min(
        ((OSA.distance(word, known), known) for known in _CORRECTABLE if known[0] == word[0]), default=(9, word)
    )
    return nearest if distance <= (2 if min(len(nearest), len(word) + 1) > 7 else 1) else word


@lru_cache(maxsize=4096)
def _correct_beside_number(word: str) -> str:
    if word in _NEVER_CORRECTED or len(word) < 4:
        return word
    return next(
        (name for name in _CORRECTABLE_BESIDE_NUMBERS if name[0] == word[0] and OSA.distance(word, name) <= 1), word
    )


def _convert_numbers(tokens: list[_Token], literal: bool) -> Iterator[_Token]:
    spellings = [token.word for token in tokens] + [""]
    already_used = False
    for index, token in enumerate(tokens):
        following = spellings[index + 1]
        if already_used:
            already_used = False
        elif literal and (token.word not in _NUMBERS or _CALENDAR_UNITS.isdisjoint(spellings[index + 1 : index + 3])):
            yield token
        elif following in _UNITS and (token.word in _TENS or token.word in ("oh", "o")):
            already_used = True
            yield _Token(f"{_TENS.get(token.word, 0) // 10}{_NUMBERS[following]}", token.start, tokens[index + 1].end)
        elif token.word.isalpha() and (following[:1].isdigit() or spellings[index - 1][:1].isdigit()):
            yield token._replace(word=_NUMBERS.get(token.word) or _correct_beside_number(token.word))
        else:
            yield token._replace(word=_NUMBERS.get(token.word, token.word))
