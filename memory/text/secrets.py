"""Finds passwords, keys and card numbers, so that they are never stored."""

import re

MARK = "[secret]"

_STRETCH = re.compile(r"(?s).{1,20000}(?:\n|\Z)|.{1,20000}[.。] ?(?![!-~])|.{1,20000}\s|.{1,20000}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)"
)
_KEY = re.compile(
    r"(?<![\w-])(?:[sr]k[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|hf_\w{20,}"
    r"|x(?:ox[a-z]|app)-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|\d{6,12}:[\w-]{30,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})"
    r"|(?<=Bearer )[\w.~+/=-]{16,}",
    re.ASCII,
)
_IN_URL = re.compile(r"(://[^\s:/@]{1,100}:)[^\s/@]{1,200}(?=@)")
_LABELLED = re.compile(
    r"(?P<label>(?:(?<![a-z])(?:pass(?:word|wd|code|phrase)|pwd|pin(?: code| number)?|cv[vc]|security code"
    r"|(?:api|secret|access|private|licen[cs]e)[ _-]?key|(?:access|auth|api|bot)[ _-]?token|client[ _-]secret"
    r"|(?:seed|recovery) phrase|contraseña|passwort|mot de passe)(?![a-z])|密码|密碼|口令|密钥|验证码)"
    r"(?P<link>(?: (?:for|to|of|on|at)(?: [\w.'@-]{1,30}(?<!\.)){1,4}?)?"
    r"(?: {0,3}(?:[:=：]|是|为|改成了?|改为)| (?:is|was|to|es|ist|est)(?: now)?\b:?|'s))? {0,3})"
    r"(?P<value>\"[^\"\n]{1,200}\"|“[^”\n]{1,200}”|[!-~]{2,200}(?![.,;])[!-~])",
    re.IGNORECASE,
)
_PHRASE = re.compile(r"((?:pass|seed |recovery )phrase(?: is|:) )[^\n.]+", re.IGNORECASE)
_REMARK = re.compile(
    r"(?:not|too|very|the|still|wrong|weak|strong|safe|secure|stored|saved|long|short|expired|reset|changed|required"
    r"|missing|incorrect|invalid|written|kept|broken|same|different|hard|easy|something|that|this|your|always|never)\W*",
    re.IGNORECASE,
)
_CARD = re.compile(r"(?<![\d+])(?:[3-6]\d{12,18}|[2-6]\d{3}([ -])\d{4,6}\1\d{4,5}(?:\1\d{1,4})?|2[2-7]\d{14})(?!\d)")


def redact(text: str) -> str:
    """Replace passwords, keys and card numbers with a mark. The log does this to all it stores."""
    # In stretches, because no other thread runs during one search.
    return "".join(map(_redact_stretch, _STRETCH.findall(_PRIVATE_KEY.sub(MARK, text))))


def _redact_stretch(text: str) -> str:
    text = _KEY.sub(MARK, text)
    text = _IN_URL.sub(rf"\1{MARK}", text)
    text = _PHRASE.sub(rf"\1{MARK}", text)
    text = _CARD.sub(lambda match: MARK if _is_card(match[0]) else match[0], text)
    return _LABELLED.sub(_hide_value, text)


def holds_secret(text: str) -> bool:
    return MARK in redact(text)


def _hide_value(match: re.Match[str]) -> str:
    """Only what looks like a value goes: "my password is too short" and "password manager" stay."""
    value = match["value"]
    introduced = match["link"] and not match["link"].endswith("to") and not _REMARK.fullmatch(value)
    return match["label"] + MARK if introduced or re.search(r"\d", value) else match[0]


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    # A number written in groups of four is a card even with a digit mistyped.
    return len(digits) >= 13 and (luhn % 10 == 0 or (len(digits) == 16 and not number.isdigit()))
