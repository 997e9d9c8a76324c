"""Credentials that can be told by their shape, whatever the language around them."""

from collections.abc import Iterator

import regex

from memory.text.secrets import words
from memory.text.secrets.found import MARK, FoundSecret

VISIBLE = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]"
"""A character of a token. Scripts without spaces end one, since their words touch it."""

_PRIVATE_KEY = regex.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)"
)
_KEY = regex.compile(
    r"(?<![\w-])(?:[sr]k[-_](?=[\w-]{0,40}\d)[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
    r"|(?:hf|npm)_[A-Za-z\d]{20,}|x(?:ox[a-z]|app)-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|\d{6,12}:[\w-]{30,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})",
    regex.ASCII,
)
_BEARER = regex.compile(r"Bearer \K(?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{15,}[\w=]", regex.ASCII)
_IN_URL = regex.compile(r"://[^\s:/@]{0,100}:\K(?![$<{]|(?i:pass(?:word)?)@)[^\s/@]{1,200}(?=@)")
_IBAN = regex.compile(r"\b[A-Za-z]{2}\d\d(?:[ -]?[A-Z\d]{4}){3,7}", regex.ASCII)
_LONG_NUMBER = regex.compile(
    r"(?<![\w+/=-]|\d[.,]|\b\d{4} )"
    r"(?:\d{14,19}|\d{4}(?P<gap>[ -])(?:\d{6}(?P=gap)\d{4,5}|\d{4}(?P=gap)\d{4}(?P=gap)\d{3,4}))"
    r"(?!\w|-\d| \d{4}\b(?![/.]\d))",
    regex.ASCII,
)
_ISSUED = regex.compile(
    r"4\d{15}(?:\d{3})?"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}"  # Mastercard and Mir
    r"|3[47]\d{13}|3(?:[68]\d|0[0-5])\d{11}|35[2-8]\d{13}"  # American Express, Diners Club and JCB
    r"|(?:6011|64[4-9]\d|65\d\d)\d{12}|62\d{14,17}"  # Discover and UnionPay
)
_AFTER_IDENTIFIER = regex.compile(
    rf"(?i)(?<=(?<!\p{{Latin}}){words.IDENTIFIERS}[ .]{{0,2}}(?:(?:number|nummer|no|nr|id|code|номер)\.? ?)?"
    rf"(?:{words.IS}|{words.UNSPACED_IS})?[ :：#]{{0,3}})"
)

# It starts at the digit, since most talk has few and the search is then quick.
_TOKEN_WITH_A_DIGIT = regex.compile(rf"\d(?<=(?P<head>{VISIBLE}{{0,70}})\d){VISIBLE}*")
_EDGES = "\"'`“”„‘’«»()[]<>.,;:?*_…¿¡"
_PASSWORD_CHARACTERS = regex.compile(r"[\p{L}\d][\p{L}\d!@#$%^&*?+~]{7,63}")
_PRODUCT = regex.compile(
    r"(?:\p{Ll}\p{Lu}\p{L}+\d+\p{L}*|\p{L}+\d+(?i:pro|max|promax|plus|ultra|mini|lite|air|ti|xl|se|gb|tb|bit|lts)"
    r"|\d+(?:\p{Ll}+|\p{L}{1,4}))!*"
)
_PASSWORD_SHAPES = regex.compile(
    r"(?=.*\p{Ll}{2})(?=.*[\p{L}\d][!@#$%^&*?+~]+[\p{L}\d]).*"  # a sign inside: Tr0ub4dor&3
    r"|(?=.*\p{Ll}{3}).*\d\d\p{L}*[!@#$%^&*+~]+"  # a sign at the end: Girasol2019!
    r"|(?=.{10}|.*\d{3})\p{Lu}\p{L}*\p{Ll}{3}\d{2,}\p{L}+"  # letters after the number: Zebra991x, but not Pixel10a
    r"|\p{Lu}\p{L}{2,}\p{Ll}{2}\d{4,}|\p{L}{2,}\p{Ll}{2}123\d*"  # a word and a year or a run: Sommer2019
    r"|(?=.*\p{Lu})(?=(?:.*?\p{Ll}){3})(?:\D*\d+\p{L}){2}.*"  # digits in several places: x7Kp9mQ2vL
)


def unmistakable(text: str) -> Iterator[FoundSecret]:
    """Keys in a provider's format, private keys, passwords in addresses, and card numbers."""
    for pattern in (_PRIVATE_KEY, _KEY, _BEARER, _IN_URL):
        yield from (FoundSecret(match.start(), match[0], True) for match in pattern.finditer(text) if match[0] != MARK)
    for number in _LONG_NUMBER.finditer(text):
        if _is_card(number[0]) and not (_is_in_iban(text, number.start()) or is_identifier(text, number.start())):
            yield FoundSecret(number.start(), number[0], True)


def password_shaped(text: str) -> Iterator[FoundSecret]:
    for token in _TOKEN_WITH_A_DIGIT.finditer(text):
        whole = token["head"] + token[0]
        value = whole.strip(_EDGES)
        start = token.start("head") + whole.index(value)
        if is_password_shaped(value) and not is_identifier(text, start):
            yield FoundSecret(start, value, False)


def is_password_shaped(token: str) -> bool:
    """Addresses, paths and file names have other characters, and serial numbers have no small letters."""
    return bool(
        _PASSWORD_CHARACTERS.fullmatch(token)
        and any(map(str.isdigit, token))
        and _PASSWORD_SHAPES.fullmatch(token)
        and not _PRODUCT.fullmatch(token)
    )


def is_identifier(text: str, start: int) -> bool:
    """Whether the words just before call it an order number, a user name or the like."""
    return bool(_AFTER_IDENTIFIER.match(text, start))


def _is_in_iban(text: str, start: int) -> bool:
    return any(iban.start() < start < iban.end() for iban in _IBAN.finditer(text, max(0, start - 40), start + 40))


def _is_card(number: str) -> bool:
    digits = regex.sub(r"\D", "", number)
    backwards = [int(digit) for digit in reversed(digits)]
    luhn = sum(backwards[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in backwards[1::2])
    return luhn % 10 == 0 and bool(_ISSUED.fullmatch(digits))
