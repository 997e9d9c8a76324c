"""Finds an appointment in the text of a card, a ticket or a letter."""

import re
from datetime import datetime

from bot.infra.i18n import shortened
from bot.timeparse import ReminderRequest, Schedule, read_request

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t?ember|t|ober)?\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![\d/.-])(?:{_DAY}(?: of)? ?{_MONTH}(?![a-z])(?:,? ?20\d\d)?|\b{_MONTH} ?{_DAY}(?:,? ?20\d\d)?"
    r"|20\d\d[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.](?:20)?\d\d|(?:20\d\d ?年 ?)?\d\d? ?月 ?\d\d? ?[日号])(?![\d:])",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?:[上中下]午|晚上)? ?(?<![\d.:])"
    r"(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?[:：]\d\d(?![\d:])|\d\d?点(?:半|\d\d分?)?)",
    re.IGNORECASE,
)
_NOT_THE_VISIT = re.compile(r"open|hours|mon\w* ?[-–] ?|expir|valid|best before|use by|营业|有效期", re.IGNORECASE)


def appointment_in(text: str, now: datetime, region: str | None) -> ReminderRequest | None:
    """Takes the first future date, and the time that is written nearest to it. The first other line is the title."""
    lines = [line.strip() for line in text[:4000].splitlines() if line.strip() and not _NOT_THE_VISIT.search(line)]
    rest = "\n".join(lines)
    times = list(_TIME.finditer(_DATE.sub(lambda date: " " * len(date[0]), rest)))
    titles = (line for line in lines if sum(map(str.isalpha, line)) > 2 and not _DATE.search(line))
    what = shortened(next(titles, rest), 100)
    for date in _DATE.finditer(rest):
        clock = min(times, key=lambda time: abs(time.start() - date.end()), default=None)
        hour = clock[0].strip().replace("：", ":") if clock else ""
        day = re.sub(r"(?<=\d)(?=[A-Z])|(?<=[a-z,])(?=\d)", " ", date[0])  # OCR drops spaces.
        words = f"on {day} {hour and 'at'} {hour} to go" if day.isascii() else f"{day.replace(' ', '')}{hour}出发"
        request = read_request(words, now, commanded=True, region=region)
        if request and isinstance(request.when, Schedule) and request.when.upcoming(now):
            return ReminderRequest(what=what, when=request.when)
    return None
