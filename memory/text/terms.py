"""Turns text into the terms that keyword search and erasure compare."""

import re
from functools import cache, lru_cache

import regex
from icu4py.breakers import WordBreaker

from memory.text.normalization import fold, unaccented

try:
    from Stemmer import Stemmer
except ImportError:  # the same rules in pure Python, where PyStemmer has no build
    from snowballstemmer import stemmer as Stemmer

HAN = "\u3400-\u9fff"
# Korean has spaces, but it writes its particles onto the word, so it is searched like the scripts that have none.
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{M}\p{Nl}]]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]*"
RUN = regex.compile(rf"(?V1)(?:{_UNSPACED}\p{{M}}*)+|{_SPACED}(?:['’]{_SPACED})?")
"""A word, or a run of words in a script that has no spaces."""
_STARTS_UNSPACED = regex.compile(rf"(?V1){_UNSPACED}")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
# The English stemmer also finds the plurals of the Romance languages. Snowball's stemmers for those and for Hindi
# are not used, since they give a son and a daughter one stem.
_STEMMERS = {
    regex.compile(rf"\p{{{script}}}"): language
    for script, language in {"Cyrillic": "russian", "Greek": "greek", "Arabic": "arabic", "Tamil": "tamil"}.items()
}
_NAME = re.compile(r"(?<=[\w,;:] )(?!I\b)[A-Z][\w-]+(?: (?!I\b)[A-Z][\w-]+)*")
_CALENDAR = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August"
    r"|(?:Septem|Octo|Novem|Decem)ber"
)
_STOP_WORDS = """
    a about again all also am an and any are as at be been being both but by can could did do does doing for from had
    has have having he her here hers him his how i if in into is it its just me mine my myself of on or our ours out
    over please really she should so some such than that the their theirs them then there these they this those to too
    up us very was we were what when where which while who whom whose why will with would you your yours
    我 你 您 他 她 它 我们 你们 他们 的 地 得 了 着 过 是 在 有 和 与 也 都 就 还 很 吗 呢 吧 啊 呀 这 那 这个 那个
    什么 哪 哪里 哪儿 哪个 谁 怎么 几 多少 个 一个 把 被 给 对 请
"""
_STOP = frozenset(_STOP_WORDS.split())
# The stemmer knows no irregular forms, and questions use the plain form of what was told in the past tense.
_IRREGULAR_FORMS = """
    ate:eat became:become began:begin bought:buy broke:break brought:bring built:build came:come caught:catch
    children:child chose:choose drank:drink drew:draw drove:drive fell:fall felt:feel flew:fly found:find gave:give
    gone:go got:get grew:grow heard:hear held:hold kept:keep left:leave lost:lose made:make met:meet paid:pay ran:run
    rode:ride sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak swam:swim taken:take
    taught:teach thought:think told:tell took:take went:go won:win wore:wear written:write wrote:write
"""
_OTHER_WORDS = """
    kid:child kids:child mum:mother mom:mother dad:father job:work jobs:work favourite:favorite colour:color
    allergic:allergy flat:apartment film:movie films:movie pic:photo pics:photo picture:photo pictures:photo
"""
_IRREGULAR = dict(pair.split(":") for pair in (_IRREGULAR_FORMS + _OTHER_WORDS).split())


def any_of(english: str, chinese: str = "") -> re.Pattern[str]:
    """`english` is whole words or patterns for them, set apart by commas; `chinese` likewise, by spaces."""
    whole = "|".join(word.strip() for word in english.split(","))
    return re.compile("|".join([rf"\b(?:{whole})\b", *chinese.split()]))


def has_chinese(text: str) -> bool:
    return bool(re.search(f"[{HAN}]", text))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_STARTS_UNSPACED.match(word))


def is_stop_word(word: str) -> bool:
    return _without_clitic(word) in _STOP


def words(text: str) -> list[str]:
    """The folded words of a text. ICU's dictionaries find them in the scripts that have no spaces."""
    return [
        word for run in RUN.findall(fold(text)) for word in (WordBreaker(run, "und") if is_unspaced(run) else [run])
    ]


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, without accents."""
    return [term for word in words(text) if (term := _term(word))]


def index_terms(text: str) -> list[str]:
    """All the terms that a text can be found by. `query_terms` gives those to look for.

    A dictionary splits an unspaced word differently in different sentences, so such text is indexed by character.
    """
    runs = RUN.findall(fold(text))
    spaced = [run for run in runs if not is_unspaced(run)]
    found = [term for word in spaced if (term := _term(word))]
    found += [term for word in spaced if "'" in word for part in other_parts(word) if (term := _term(part))]
    if len(spaced) < len(runs):
        found += [piece for run in filter(is_unspaced, runs) for piece in (*unaccented(run), *_pairs(run))]
    return [*found, *map(_german_term, spaced)] if is_german(spaced) else found


def other_parts(word: str) -> list[str]:
    """The parts of a word with an apostrophe that its stem leaves out, such as the name in "Ali'lerin"."""
    parts = [] if word.endswith("n't") else _CLITIC.sub("", word).split("'")
    return [part for part in parts if len(part) > 2 and part != _without_clitic(word)]


def query_terms(text: str) -> list[tuple[str, ...]]:
    """For each part of a query, the index terms that count as that part. The query's language is not known."""
    parts: list[tuple[str, ...]] = []
    for word in words(text):
        if not is_stop_word(word):
            parts += [(pair,) for pair in _pairs(word) or [word]] if is_unspaced(word) else [forms(word)]
    return list({part[0]: part for part in parts}.values())


def forms(word: str) -> tuple[str, ...]:
    """The index terms that count as a word of a script with spaces."""
    return stem(word), _german_term(word)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    bare = unaccented(_without_clitic(word))
    language = next((language for script, language in _STEMMERS.items() if script.match(bare)), "english")
    return _stemmed(_IRREGULAR.get(bare, bare), language)


def names(text: str) -> list[str]:
    """The capitalised names in a text, other than dates and the first word of a sentence."""
    return [name for name in dict.fromkeys(_NAME.findall(text)) if not _CALENDAR.match(name)]


def tokens(text: str) -> int:
    """About how many tokens a model takes to read this."""
    return 1 + (len(text) + len(text.encode()) - text.count(" ")) // 7 + len(re.findall(f"[{HAN}]", text)) // 2


def figures(text: str) -> set[str]:
    """The numbers in a text, without leading zeros or thousands separators."""
    return {found.replace(",", "").lstrip("0") for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", fold(text))}


@lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    return "" if is_stop_word(word) else stem(word)


def _without_clitic(word: str) -> str:
    """Of "Tom's" and of "l'école", the part that carries the meaning."""
    return "not" if word.endswith("n't") else max(_CLITIC.sub("", word).split("'"), key=len)


def _pairs(run: str) -> list[str]:
    bare = unaccented(run)
    return [bare[start : start + 2] for start in range(len(bare) - 1)]


@lru_cache(maxsize=50_000)
def _german_term(word: str) -> str:
    """The prefix keeps German stems away from English texts, where Peter would be found by "pet"."""
    return "de:" + _stemmed(unaccented(_without_clitic(word)), "german")


def is_german(folded_words: list[str]) -> bool:
    german, english = _common_words("German"), _common_words("English")
    return sum((word in german or not {*"äöü"}.isdisjoint(word)) - (word in english) for word in folded_words) > 0


@cache
def _common_words(language: str) -> frozenset[str]:
    from justext import get_stoplist  # importing it loads an HTML parser, which most commands do not need

    return frozenset(map(fold, get_stoplist(language)))


def _stemmed(word: str, language: str) -> str:
    # A stemmer must not be shared between threads.
    return str(Stemmer(language).stemWord(word)) or word
