"""Writes a cell's value as its number format shows it."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from bot.infra.typography.runs import FRACTION_SLASH

_DIGITS = re.compile(r"[#0?][#0?,]*(?:\.[#0?]*,*)?|\.[#0?]+")
_FRACTION = re.compile(r"(?:([#0?,]+)([^#0?/]+))?[#0?]+ ?/ ?([1-9]\d*|[#0?]+)")
_NOT_A_DIGIT = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_SECTION = re.compile(r'((?:"[^"]*"|\\.|[^;])*);')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"=": operator.eq, "<>": operator.ne}

LAST_DAY = 2_958_465  # A sheet stores a date as a count of days, and this is the end of the year 9999.
EAST_ASIAN_DATES = frozenset([*range(27, 37), *range(50, 59)])
"""Excel's East Asian editions save these formats of dates and times by number alone, and the libraries lack them."""


def cell_text(value: object, number_format: str) -> str:
    """Formats a value as the sheet does. Dates are in ISO order, since a reader cannot tell 04/05 from 05/04."""
    if number_format == ";;;":  # This is the usual way to hide a cell.
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, date | time | timedelta):
        return _moment(value, _NOT_A_DIGIT.sub("", number_format).lower().partition(";")[0].replace("general", ""))
    return str(value)


def _moment(value: date | time | timedelta, codes: str) -> str:
    """Gives only the parts that the format shows, so that "March 2027" does not become the first of March."""
    if isinstance(value, timedelta):
        minutes, second = divmod(round(abs(value.total_seconds())), 60)
        clock = f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}"
        return f"{clock}:{second:02}" if "s" in codes else clock
    if isinstance(value, time):
        return value.isoformat("seconds" if "s" in codes else "minutes")
    has_clock, has_day = bool(re.search("[hs]", codes)), bool(re.search("(?<!d)dd?(?!d)", codes))
    clock = _moment(value.time(), codes) if isinstance(value, datetime) else ""
    if has_clock and not re.search("[dy]", codes):
        return clock
    if codes and not (has_day or has_clock):
        month = "%Y-%m" if "m" in codes and "y" in codes else "%Y" if "y" in codes else "%B" if "m" in codes else ""
        return f"{value:{month or '%A'}}"
    has_year = not codes or re.search("[yeb]", codes)  # The last two are the years of other eras.
    has_month = "m" in re.sub(r"h+\W*m+|m+\W*s+|am/pm", "", codes)
    day = f"{value:%Y-%m-%d}" if has_year else f"{value.day} {value:%B}" if has_month else str(value.day) * has_day
    day += f" {value:%A}" if "ddd" in codes else ""
    return (f"{day} {clock}" if (has_clock or not codes) and clock.strip("0:") else day).strip()


def _section(value: float, number_format: str) -> str:
    """Returns the part of a format that applies to a number, with a minus sign if that part does not stand for one."""
    sections: list[str] = _SECTION.findall(f"{number_format};")[:3]
    if len(sections) > 1 and "@" in sections[-1]:
        sections.pop()
    sign = "-" * (value < 0)
    if _CONDITION.search(number_format):
        for section in sections:
            if not (found := _CONDITION.search(section)) or _COMPARISONS[found[1]](value, float(found[2])):
                return section if "-" in _NOT_A_DIGIT.sub("", section)[:1] else sign + section
        return f"{sign}General"
    if value < 0 and len(sections) > 1:
        return sections[1]
    return sections[2] if value == 0 and len(sections) > 2 else sign + sections[0]


def _fraction(value: float, denominator: str, has_whole: bool) -> str:
    """`denominator` is a number, or a placeholder for each digit that it may have."""
    if denominator[0] in "#0?":
        above, below = Fraction(value).limit_denominator(10 ** len(denominator) - 1).as_integer_ratio()
    else:
        above, below = int(value * int(denominator) + 0.5), int(denominator)
    whole, above = divmod(above, below) if has_whole else (0, above)
    return f"{whole or ''} {above}{FRACTION_SLASH}{below}".strip() if above else str(whole)


def _number(value: float, number_format: str) -> str:
    literals: list[str] = []

    def put_aside(found: re.Match[str]) -> str:
        literals.append("".join(filter(None, found.groups())))
        return chr(0xE000 + len(literals) - 1)

    pattern = _NOT_A_DIGIT.sub(put_aside, _section(value, number_format or "General"))
    pattern, is_general = re.subn("(?i)general|@", "\0", pattern)
    groups = _DIGITS.findall(pattern)
    if is_general:
        text = pattern.replace("\0", f"{abs(value):.15g}")
    elif (fraction_code := _FRACTION.search(pattern)) and abs(value) < 1e15:
        text = pattern.replace(fraction_code[0], _fraction(abs(value), fraction_code[3], bool(fraction_code[1])))
    elif re.search("[Ee/]", pattern) or abs(value) >= 1e15 or (not groups and re.search("[A-Za-z]", pattern)):
        return f"{value:.15g}"
    elif not groups or (value == 0 and "0" not in pattern and "#" not in pattern):
        text = pattern.replace("?", "")  # The format shows a word or a dash in place of the number.
    elif len(groups) > 1:  # The format is for a telephone number or a postcode.
        places = len(re.findall("[#0?]", pattern))
        digits = f"{abs(value):0{places}.0f}"
        filling = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
        text = re.sub("[#0?]", lambda _: next(filling), pattern)
    else:
        whole, _, fraction = groups[0].rstrip(",").partition(".")
        scale = Decimal(100) ** ("%" in pattern) / 1000 ** (len(groups[0]) - len(groups[0].rstrip(",")))
        rounded = (Decimal(f"{abs(value):.15g}") * scale).quantize(Decimal(10) ** -len(fraction[:10]), ROUND_HALF_UP)
        integer, _, decimals = f"{rounded:{',' * (',' in whole)}f}".partition(".")
        decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
        text = pattern.replace(groups[0], f"{integer.zfill(whole.count('0'))}.{decimals}".rstrip("."))
    return text.translate({0xE000 + index: literal for index, literal in enumerate(literals)}).strip()
