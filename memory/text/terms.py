"""Turns text into the terms that keyword search compares."""

import re
import unicodedata
from functools import lru_cache, partial
from itertools import pairwise

try:
    from Stemmer import Stemmer

    _english_stemmer = partial(Stemmer, "english", 0)
except ImportError:  # the same rules in pure Python, where PyStemmer has no build
    from snowballstemmer import stemmer

    _english_stemmer = partial(stemmer, "english")

HAN = "\u3400-\u9fff"

_WORD = re.compile(rf"([{HAN}]+)|([^\W_{HAN}]+(?:'[a-z]+)?)")
_SPOKEN = re.compile(r"[^\W_]+(?:['’][a-z]+)?")
_SHORT, _GIST_WORDS, _GIST_CHARACTERS = 6, 24, 240
ONE_PIECE = 120
"""A text of at most this many characters is embedded whole."""
_PIECE_CHARACTERS = 300
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_SENTENCE_MARK = re.compile(r"[.!?\n。！？]")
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
_FILLER_WORDS = """
    hey hi hello wow oh yeah yep yes ok okay thanks thank cool great awesome amazing nice sure totally definitely super
    well glad sounds lot lots actually even much thing things something gonna know
"""
_FILLER = frozenset(_FILLER_WORDS.split())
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


def fold(text: str) -> str:
    """One spelling for what differs only in case, width or the kind of apostrophe."""
    if text.isascii():
        return text.lower()
    # Sorting a run of combining marks takes quadratic time, so a long one is broken up, as Unicode advises.
    text = text.replace("\ufdfa", " ").replace("\ufdfb", " ")  # each of these two signs would become a whole phrase
    return unicodedata.normalize("NFKC", _MANY_MARKS.sub("\\g<0>\u034f", text)).casefold().replace("’", "'")


def plain(text: str) -> str:
    """Only the letters, digits and what sets numbers apart, to tell whether two texts say exactly the same."""
    return "".join(re.findall(r"[^\W_]|[+#$£€¥%]|(?<=\d)[.:/-](?=\d)|(?<![\w-])-(?=\d)", fold(text)))


def any_of(english: str, chinese: str = "") -> re.Pattern[str]:
    """`english` is whole words or patterns for them, set apart by commas; `chinese` likewise, by spaces."""
    whole = "|".join(one.strip() for one in english.split(","))
    return re.compile("|".join([rf"\b(?:{whole})\b", *chinese.split()]))


def has_chinese(text: str) -> bool:
    return bool(re.search(f"[{HAN}]", text))


def words(text: str) -> list[str]:
    found: list[str] = []
    for chinese, other in _WORD.findall(fold(text)):
        found.extend(_segment(chinese) if chinese else [other])
    return found


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [term for word in words(text) if (term := _term(word))]


def gist(text: str) -> str:
    """What is embedded for search. Each word costs time, so a long text keeps only its content words."""
    said = _SPOKEN.findall(text[:2000])
    kept = {term: word for word in said if (term := _term(fold(word))) and fold(word) not in _FILLER}
    # In "what do I do for a living?" the stop words carry the meaning.
    if len(said) <= _SHORT or (len(said) <= 2 * _SHORT and len(kept) <= 2):
        return text[:_GIST_CHARACTERS].strip()
    return " ".join(list(kept.values())[:_GIST_WORDS])[:_GIST_CHARACTERS] or text[:_GIST_CHARACTERS]


def pieces(text: str) -> list[tuple[int, str]]:
    """Where each piece of a text starts, and its gist. A piece has as many content words as one gist can hold."""
    starts, seen = [0], set[str]()
    for word in _SPOKEN.finditer(text) if len(text) > ONE_PIECE else ():
        is_full = len(seen) >= _GIST_WORDS or word.end() - starts[-1] > _PIECE_CHARACTERS
        opens_sentence = len(seen) >= _GIST_WORDS // 2 and _SENTENCE_MARK.search(text, word.start() - 2, word.start())
        if seen and (is_full or (opens_sentence and len(text) - starts[-1] > _PIECE_CHARACTERS)):
            starts.append(word.start())
            seen = set()
        if (term := _term(fold(word[0]))) and fold(word[0]) not in _FILLER:
            seen.add(term)
    return [(start, gist(text[start:end])) for start, end in pairwise([*starts, len(text)])]


def names(text: str) -> list[str]:
    """The capitalised names in a text, other than dates and the first word of a sentence."""
    return [name for name in dict.fromkeys(_NAME.findall(text)) if not _CALENDAR.match(name)]


def tokens(text: str) -> int:
    """About how many tokens a model takes to read this."""
    return 1 + (len(text) + len(text.encode()) - text.count(" ")) // 7 + len(re.findall(f"[{HAN}]", text)) // 2


@lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    word = "not" if word.endswith("n't") else word.partition("'")[0]
    # A stemmer must not be shared between threads.
    return "" if word in _STOP else str(_english_stemmer().stemWord(_IRREGULAR.get(word, word)))


def _segment(chinese: str) -> list[str]:
    import rjieba  # its dictionary takes memory that English alone does not need

    return list(rjieba.cut_for_search(chinese, False))


def figures(text: str) -> set[str]:
    """The numbers in a text, without leading zeros or thousands separators."""
    return {found.replace(",", "").lstrip("0") for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", fold(text))}
