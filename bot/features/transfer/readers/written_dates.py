"""Reads a chat's dates, which are three numbers in the order and the calendar of the phone that wrote them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from functools import cache
from itertools import pairwise
from typing import Literal

from babel import Locale, UnknownLocaleError
from icu4py.messageformat import MessageFormat
from pydantic import BaseModel

DateOrder = Literal["dMy", "Mdy", "yMd"]

_ORDERS: tuple[DateOrder, ...] = ("dMy", "Mdy", "yMd")
_YEARS = range(2009, 2052)  # WhatsApp is from 2009, and from 52 on a year of two digits is Buddhist.
_CALENDARS = ("buddhist", "persian", "islamic-umalqura", "roc")  # In those years, their numbers are all different.
_CLOCK_CHANGE = timedelta(days=1)  # A phone that travels can put a message on the day before the last.
_EARLIEST_ZONE = timezone(timedelta(hours=14))


@dataclass(frozen=True)
class WrittenDate:
    numbers: tuple[str, ...]
    separator: str
    before: str = ""  # This may name an era.

    def __str__(self) -> str:
        return (self.separator if self.separator in "./-" else " ").join(self.numbers)

    def read(self, order: DateOrder) -> date | None:
        year, month, day = (self.numbers[order.index(field)] for field in "yMd")
        if len(month) > 2 or len(day) > 2:
            return None
        if self.before and self.before in _japanese_eras():
            return _days_of("japanese", int(year), self.before).get((int(month), int(day))) if order == "yMd" else None
        full_year = int(year) + 2000 * (len(year) == 2)
        if full_year in _YEARS:
            with suppress(ValueError):
                return date(full_year, int(month), int(day))
            return None
        full_year = int(year) + 2500 * (len(year) == 2)
        calendar = next((each for each in _CALENDARS if full_year in _years_of(each)), None)
        return _days_of(calendar, full_year).get((int(month), int(day))) if calendar else None


class DateDoubt(BaseModel):
    """A file's dates fit several orders. One of them stands for all."""

    file: str
    written: str
    readings: dict[DateOrder, str]  # These are ISO dates, since BSON has no type for them.
    assumed: DateOrder | None  # If this is None, the person must be asked.


def fitting_orders(dates: Sequence[WrittenDate]) -> list[DateOrder]:
    """Returns the orders that give the most real and rising dates, without two that give the same."""
    readings = {order: tuple(each.read(order) for each in dates) for order in _ORDERS}

    def misfits(order: DateOrder) -> tuple[int, int]:
        days = list(filter(None, readings[order]))
        return -len(days), sum(earlier - later > _CLOCK_CHANGE for earlier, later in pairwise(days))

    fewest = min(map(misfits, _ORDERS))
    best = [order for order in _ORDERS if misfits(order) == fewest]
    if best == ["yMd"]:  # In a short chat, one pasted line can make its days seem to be rising years.
        mostly_real = [order for order in _ORDERS[:2] if 2 * -misfits(order)[0] >= len(dates)]
        best[:0] = [order for order in mostly_real if _count_years(dates, order) < _count_years(dates, "yMd")]
    return list({readings[order]: order for order in best}.values())


def date_doubt(file: str, dates: Sequence[WrittenDate], regions: Collection[str], now: datetime) -> DateDoubt | None:
    """Returns None if the dates settle their order. `regions` are those that the reader is known to be of."""
    if len(orders := fitting_orders(dates)) == 1:
        return None
    example = next(each for each in dates if len({each.read(order) for order in orders}) > 1)
    orders = _least_in_future(dates, orders, now.astimezone(_EARLIEST_ZONE).date())
    readings = {order: day.isoformat() for order in orders if (day := example.read(order))}
    # If a day is read as the year, a chat seems to go on only once a year.
    years = {order: _count_years(dates, order) for order in orders}
    likely = [order for order in orders if years[order] == min(years.values())]
    usual = {_order_of_region(region, example) for region in regions}
    assumed = [order for order in likely if usual == {order} or (len(likely) == 1 and usual.isdisjoint(orders))]
    # Only a phone in a zone further east can have written tomorrow's date, so that is never assumed.
    assumed = [order for order in assumed if order in _least_in_future(dates, orders, now.date())]
    assumed = orders if len(orders) == 1 and readings else assumed
    return DateDoubt(file=file, written=str(example), readings=readings, assumed=next(iter(assumed), None))


def _least_in_future(dates: Sequence[WrittenDate], orders: Sequence[DateOrder], today: date) -> list[DateOrder]:
    future = {order: sum((each.read(order) or today) > today for each in dates) for order in orders}
    return [order for order in orders if future[order] == min(future.values())]


def _count_years(dates: Sequence[WrittenDate], order: DateOrder) -> int:
    return len({day.year for each in dates if (day := each.read(order))})


def _order_of_region(region: str, example: WrittenDate) -> str | None:
    """Returns None if the date is not written as the region writes its own, since the phone is then set to another."""
    try:
        pattern = Locale.parse(f"und_{region}").date_formats["short"].pattern
    except (UnknownLocaleError, ValueError):
        return None
    order = "".join(dict.fromkeys(re.findall("[dMy]", pattern)))
    has_longer_year = order == "yMd" and "yy" not in pattern and len(example.numbers[0]) == 2
    return order if example.separator in pattern and not has_longer_year else None


@cache
def _japanese_eras() -> set[str]:
    return {era for year in _YEARS for era in _in_calendar("japanese", date(year, 1, 1))[3]}


@cache
def _years_of(calendar: str) -> set[int]:
    return {_in_calendar(calendar, date(year, month, 1))[0] for year in _YEARS for month in (1, 7)}


@cache
def _days_of(calendar: str, year: int, era: str = "") -> dict[tuple[int, int], date]:
    """Returns the days of a year of another calendar, by their month and day in it."""

    def is_in_it(day: date) -> bool:
        own_year, _, _, eras = _in_calendar(calendar, day)
        return own_year == year and (not era or era in eras)

    months = [first for each in _YEARS for month in range(1, 13) if is_in_it(first := date(each, month, 1))]
    days = (months[0] + timedelta(number) for number in range(-31, 370)) if months else ()
    return {_in_calendar(calendar, day)[1:3]: day for day in days if is_in_it(day)}


def _in_calendar(calendar: str, day: date) -> tuple[int, int, int, list[str]]:
    """Returns the year, the month, the day and the names of the era."""
    year, month, number, *eras = _calendar_format(calendar).format({"day": day}).split("|")
    return int(year), int(month), int(number), eras


@cache
def _calendar_format(calendar: str) -> MessageFormat:
    fields = "|".join(f"{{day,date,{field}}}" for field in ("y", "M", "d", "G", "GGGGG"))
    return MessageFormat(fields, f"ja@calendar={calendar}")
