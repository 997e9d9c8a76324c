"""The changes, as their jobs store them."""

from datetime import datetime

from bot.core.payloads import Payload
from bot.infra.jobs.outbox import OutboxMessage
from memory import Erasure


class DataChange(Payload):
    """`DataChangeService` fills in these fields."""

    hold: str = ""
    asked_in: str | None = None  # the key of the job that asked for it, which is left to finish
    when_done: list[OutboxMessage] = []
    back_to: list[OutboxMessage] = []  # each returns to the question that it is derived from, if that is still there
    if_failed: OutboxMessage | None = None


class Forgetting(DataChange):
    person: str
    delete_messages: bool = False  # Kith's own, on their platforms
    if_not_deleted: OutboxMessage | None = None


class ForgetSome(Forgetting):
    stored_as = "data.forget"
    erasure: Erasure
    if_more: OutboxMessage | None = None  # sent in place of `when_done` if something still holds the words


class ForgetPerson(Forgetting):
    stored_as = "data.forget_person"


class RetractMessage(DataChange):
    """It was deleted, or else `edited`, on its platform."""

    stored_as = "data.retract"
    person: str
    room: str | None
    conversation: str
    message_id: str
    edited: bool = False


class EraseRepeats(DataChange):
    """A fact has left some rooms."""

    stored_as = "data.erase_repeats"
    person: str
    fact: str


class EraseOverheard(DataChange):
    """What was overheard in some rooms: of one `person`, or `before` some moment."""

    stored_as = "data.erase_overheard"
    rooms: list[str]
    person: str | None = None
    before: datetime | None = None


class MergePeople(DataChange):
    stored_as = "data.merge"
    keep: str
    other: str
