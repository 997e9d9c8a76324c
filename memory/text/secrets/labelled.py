"""Values that follow a word such as "password"."""

import re
from collections.abc import Iterator
from itertools import takewhile

import regex

from memory.text.normalization import fold
from memory.text.secrets import words
from memory.text.secrets.found import MARK, FoundSecret
from memory.text.secrets.shapes import VISIBLE, is_identifier, is_password_shaped
from memory.text.terms import is_stop_word

LABEL = regex.compile(
    rf"(?i)(?P<password>{words.PASSWORD})|(?P<pin>{words.UNSPACED_PIN})|(?P<key>{words.UNSPACED_KEY})"
    rf"|(?<![\p{{Latin}}\p{{Cyrillic}}])(?:(?P<phrase>{words.PHRASE})|(?P<pin>{words.PIN})"
    rf"|(?P<card_code>{words.CARD_CODE})|(?P<key>{words.KEY}))(?![\p{{Latin}}\p{{Cyrillic}}])"
)
_MAY_HOLD_A_LABEL = re.compile(words.ANY_LABEL)  # many times as quick as `LABEL`
LINK = (
    rf"[\"'*`]{{0,2}} {{0,3}}(?P<colon>[:=：|\t]|(?<= )[-–—→](?= ))"
    rf"| {words.IS}(?: now| jetzt| ahora)?(?= |:)(?P<colon>:)?|['’]s(?= )| ?{words.UNSPACED_IS}(?P<colon>[:：])?"
)
_WORD = r"[\p{L}\p{M}\d'’@&()-]{1,30}(?:\.\p{L}{2,10}){0,2}"
_LINKED = regex.compile(rf"(?i)(?P<gap>(?: {_WORD}){{0,6}}?)(?:{LINK})(?:\*\* )?[ \t]{{0,8}}(?:\r?\n *)?")
_SAYS_WHOSE = regex.compile(rf"(?i)| (?:{words.OF} .*|\(.*\)|{words.WIFI})")
_NEARBY = regex.compile(
    rf"(?i)(?P<gap>\p{{Thai}}{{0,30}}(?: {_WORD}){{0,5}}?) ?(?<!\p{{Latin}}|\d)(?P<token>(?={VISIBLE}*\d){VISIBLE}+)"
)
_WORD_AND_NUMBER = r"(?<!\p{Latin}|\d)(?P<value>[\p{Latin}\p{Cyrillic}]{5,30}\d{1,8}!?)(?![\p{Latin}\d/@_-]|[.:]\w)"
_BEFORE_ITS_LABEL = regex.compile(rf"(?i)(?<!\S){_WORD_AND_NUMBER} {words.IS}(?: {_WORD}){{1,2}}? (?:{words.PASSWORD})")
# Nearly every language has this word, so it stands in for the labels that are not listed.
_NEAR_WIFI = regex.compile(rf"(?i){words.WIFI}\S{{0,9}}(?: {_WORD}){{0,3}}? {_WORD_AND_NUMBER}")
_ENDS_IN_BECOMES = regex.compile(rf"(?i).* {words.BECOMES}")
_QUOTED = regex.compile(r"""(?|"(.{1,200}?)"|'(.{1,200}?)'(?!\w)|`(.{1,200}?)`|[“„«‘「] ?(.{1,200}?) ?[”“»’」])""")
_TOKEN = regex.compile(rf"{VISIBLE}{{1,200}}")
_CLAUSE = regex.compile(rf"{VISIBLE}{{1,200}}(?:(?<![.,;:?!]) {VISIBLE}{{1,200}}){{0,30}}")
_DIGITS = regex.compile(r"\d(?:[ -]?\d){2,7}(?![\p{Latin}\d%]|[ .,:/-]\d)")
_NEXT_WORD = regex.compile(r" (\p{Latin}+)")
_SOMETHING_ELSE = regex.compile(
    r"\w+://.*|www\..*|[~.]{0,2}/.*|\S+@\S+\.\p{L}{2,}|\S+\.\p{Ll}{2,4}"  # an address, a path or a file
    r"|\d{1,4}(?:[-/.:]\d{1,4}){1,2}|\d+(?:st|nd|rd|th|[ap]m|FA|-\p{Ll}+)"  # a date, a time or an amount
    r"|\$\{?[A-Z_]+\}?|[<{\[].*|[^\p{L}\d]+|.*\(.*"  # a placeholder or code
)
_MIXED = regex.compile(r"(?=.*\d).{4,}|.*\p{L}[!@#$%^&*+]+\p{L}.*")
_MAY_BE_A_TERM = regex.compile(r"\d+\p{L}+|\w+-\p{Ll}{4,}|(?:19|20)\d\d")  # 1Password, sha256-hashed or a year
_FUNCTION_WORD = regex.compile(words.FUNCTION_WORDS)
_REMARK = regex.compile(words.REMARKS)
_PARTICIPLE = regex.compile(r"[a-z]{3,}ed|[a-z]{4,}ing")
_OPENS_A_PASSPHRASE = ("the", "my", "i")
_LEAST_WORDS_OF_A_SEED = 4
_LEAST_CHARACTERS_OF_A_KEY = 8


def labelled(text: str) -> Iterator[FoundSecret]:
    if not _MAY_HOLD_A_LABEL.search(text.lower()):
        return
    for pattern in (_BEFORE_ITS_LABEL, _NEAR_WIFI):
        yield from (FoundSecret(match.start("value"), match["value"], False) for match in pattern.finditer(text))
    for label in LABEL.finditer(text):
        link = _LINKED.match(text, label.end())
        if link and text.startswith(MARK, link.end()):
            continue
        if label["pin"] or label["card_code"]:
            found = _digits(text, label, link)
        else:
            found = (_linked(text, label, link) if link else None) or (None if label["key"] else _nearby(text, label))
        if found and MARK not in found.value:
            yield found


def is_function_word(word: str) -> bool:
    return is_stop_word(folded := fold(word)) or bool(_FUNCTION_WORD.fullmatch(folded))


def _digits(text: str, label: regex.Match[str], link: regex.Match[str] | None) -> FoundSecret | None:
    number = _DIGITS.match(text, link.end()) if link else None
    is_stated = bool(link and number and _SAYS_WHOSE.fullmatch(link["gap"]))
    if number is None and (near := _NEARBY.match(text, label.end())):
        is_adjacent = not near["gap"] or _ENDS_IN_BECOMES.fullmatch(near["gap"])
        number = _DIGITS.match(text, near.start("token")) if is_adjacent else None
    if number is None or (label["pin"] and len(number[0]) < 4):
        return None
    following = _NEXT_WORD.match(text, number.end())
    is_an_amount = following and not is_function_word(following[1])
    is_a_postcode = label[0].lower().endswith("code") and len(number[0]) == 6  # as India's are called
    return FoundSecret(number.start(), number[0], is_stated and not (is_an_amount or is_a_postcode))


def _linked(text: str, label: regex.Match[str], link: regex.Match[str]) -> FoundSecret | None:
    """In "password manager is …" the link belongs to another word, so only a token with a digit counts there."""
    is_stated = bool(_SAYS_WHOSE.fullmatch(link["gap"]))
    quoted = _QUOTED.match(text, link.end())
    if quoted and is_stated and not label["key"]:
        is_a_remark = all(is_function_word(word) or _is_remark(word) for word in quoted[1].split())
        return None if is_a_remark else FoundSecret(quoted.start(1), quoted[1], True)
    token = _TOKEN.match(text, quoted.start(1) if quoted else link.end())
    value = _trimmed(token[0]) if token else ""
    if token is None or not value or _SOMETHING_ELSE.fullmatch(value):
        return None
    if _MIXED.fullmatch(value):
        is_too_short = label["key"] and len(value) < _LEAST_CHARACTERS_OF_A_KEY
        is_certain = is_stated and not (is_too_short or _MAY_BE_A_TERM.fullmatch(value))
        is_worth_asking = is_stated or not (_MAY_BE_A_TERM.fullmatch(value) or is_identifier(text, token.start()))
        return FoundSecret(token.start(), value, is_certain) if is_worth_asking else None
    return _words(text, label, link) if is_stated and not label["key"] else None


def _words(text: str, label: regex.Match[str], link: regex.Match[str]) -> FoundSecret | None:
    """The value ends where the sentence goes on, which it does with a word such as "and"."""
    clause = _CLAUSE.match(text, link.end())
    if clause is None or clause[0].endswith(("?", ":")):
        return None
    clause_words = _trimmed(clause[0]).split(" ")
    opening = list(takewhile(is_function_word, clause_words))
    value = list(takewhile(lambda word: not is_function_word(word) and word != MARK, clause_words[len(opening) :]))
    if not value or (not link["colon"] and _describes_password(opening, value)) or all(map(_is_remark, value)):
        return None
    is_seed = (
        label["phrase"] and value == clause_words and len(value) >= _LEAST_WORDS_OF_A_SEED and not _is_remark(value[0])
    )
    has_one_word_more = len(clause_words) == len(opening) + len(value) + 2 and not is_function_word(clause_words[-1])
    # A value such as "salt and pepper" goes on for one word after its function word.
    whole = clause_words if has_one_word_more and clause_words[-1] != MARK else [*opening, *value]
    return FoundSecret(clause.start(), " ".join(whole), bool(is_seed))


def _describes_password(opening: list[str], value: list[str]) -> bool:
    """Whether the words tell something of a password, as "on the fridge" and "giving trouble" do."""
    if opening:
        return len(opening) > 1 or opening[0].lower() not in _OPENS_A_PASSPHRASE or len(value) < 3
    return len(value) < 3 and bool(_PARTICIPLE.fullmatch(value[0]))


def _nearby(text: str, label: regex.Match[str]) -> FoundSecret | None:
    """A token with a digit among the next few words. It needs no knowledge of the language's grammar."""
    near = _NEARBY.match(text, label.end())
    value = _trimmed(near["token"]) if near else ""
    if near is None or not _MIXED.fullmatch(value) or not value[0].isalnum():
        return None
    if _SOMETHING_ELSE.fullmatch(value) or _MAY_BE_A_TERM.fullmatch(value) or is_identifier(text, near.start("token")):
        return None
    is_adjacent = not near["gap"] or bool(_ENDS_IN_BECOMES.fullmatch(near["gap"]))
    if not is_adjacent and len(value) < 6:
        return None
    return FoundSecret(near.start("token"), value, is_adjacent and is_password_shaped(value))


def _is_remark(word: str) -> bool:
    return bool(_REMARK.fullmatch(fold(word).rstrip("!")))


def _trimmed(token: str) -> str:
    """An exclamation mark stays, since so many passwords end in one."""
    return token.rstrip(".,;:?\"'`”’»)…।")
