"""Reads a budget as an owner types it."""

import re
import unicodedata

from bot.core.phrases import OFF_WORDS
from bot.features.usage.models import MOST_DOLLARS
from bot.infra.models.budget import DailyBudget
from bot.infra.models.usage import Unit

_AMOUNT = re.compile(
    r"(?P<sign>\$ ?)?(?P<number>\d{1,3}(?:,\d{3}){1,4}|\d{1,13}(?:\.\d{1,2})?) ?(?P<scale>k|m|million|万)? ?"
    r"(?P<unit>\$|dollars?|usd|美元|(?:个 ?)?tokens?)?(?: a day| per day)?",
    re.ASCII,
)
_SCALES = {None: 1, "k": 1e3, "万": 1e4, "m": 1e6, "million": 1e6}
_DEFAULT_WORDS = ("default", "默认")


def parse_budget(words: str, current: Unit) -> DailyBudget | None:
    """Returns None for the settings' budget. Raises `ValueError`.

    A bare number is dollars, but not while the budget is in tokens, since either might be meant.
    """
    words = " ".join(unicodedata.normalize("NFKC", words).lower().split())
    if words in _DEFAULT_WORDS:
        return None
    if words in OFF_WORDS:
        return DailyBudget(None)
    if (found := _AMOUNT.fullmatch(words)) is None:
        raise ValueError(words)
    amount = float(found["number"].replace(",", "")) * _SCALES[found["scale"]]
    if "token" in (found["unit"] or "") and not found["sign"] and amount >= 1:
        return DailyBudget(round(amount), "tokens")
    is_dollars = "token" not in words and (found["sign"] or found["unit"] or current == "dollars")
    if is_dollars and not found["scale"] and 0 < amount <= MOST_DOLLARS:
        return DailyBudget(amount)
    raise ValueError(words)
