"""Why a model gave no answer. No message holds a key or anything that a person said."""

from datetime import datetime
from enum import StrEnum

from memory.errors import ModelUnavailable


class NoModel(ModelUnavailable):
    """Kith is set up to run without a model."""


class Preparing(ModelUnavailable):
    """The starter is not ready yet. The message says how far it has come."""


class Outage(ModelUnavailable):
    """The provider cannot be used now. The message says why."""


class NoCredit(Outage):
    def __init__(self) -> None:
        super().__init__("the provider's credit is used up")


class KeyRefused(Outage):
    def __init__(self) -> None:
        super().__init__("the provider refused the API key")


class Limit(StrEnum):
    EVERYONE = "everyone"  # This is the whole daily budget.
    MEMBER = "member"  # This is one member's share of it.
    ROOM = "room"  # This is one room's share of it.
    PERSON = "person"  # This is KITH_PERSON_DAILY_TOKENS.


class BudgetSpent(ModelUnavailable):
    def __init__(self, limit: Limit, until: datetime) -> None:
        super().__init__("today's budget is spent")
        self.limit = limit
        self.until = until


class Declined(Exception):
    """The model will not take this request, though it may take others."""


class Rejected(Declined):
    """The provider would not accept something that is in this request. The message says how it answered."""

    is_about_the_key = False  # The provider sent the same status that it sends for a refused key.


class Unsupported(ModelUnavailable):
    """The provider rejects every request of this kind, whatever it holds. Other kinds may still work."""


class TooLong(Declined):
    """The request does not fit the model's context."""
