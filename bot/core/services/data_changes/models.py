"""The payloads of the jobs that erase data and link accounts."""

from datetime import datetime

from pydantic import BaseModel

from bot.core.payloads import Payload
from bot.infra.jobs.outbox import OutboxMessage
from memory import Erasure


class RoomErasure(BaseModel):
    """What an admin erases of others' words in a room."""

    room: str
    parts: dict[str, Erasure]  # Each is one person's, by their id.


class DataChange(Payload):
    """`DataChangeService` fills in these fields."""

    hold: str = ""
    asked_in: str | None = None  # This is the key of the job that asked for the change, which is left to finish.
    when_done: list[OutboxMessage] = []
    back_to: list[OutboxMessage] = []  # Each repeats an interrupted question, unless that has been erased.
    if_failed: OutboxMessage | None = None


class Forgetting(DataChange):
    person: str
    asked_by: str | None = None  # If a person asked for it, the other admins of each room hear what it took.
    delete_messages: bool = False  # Kith's own messages are also deleted on their platforms.
    if_not_deleted: OutboxMessage | None = None


class ForgetSome(Forgetting):
    stored_as = "data.forget"
    erasure: Erasure
    others: RoomErasure | None = None
    if_more: OutboxMessage | None = None  # This replaces `when_done` if something still holds the words.


class ForgetPerson(Forgetting):
    stored_as = "data.forget_person"


class RetractMessage(DataChange):
    """Erases a message that was deleted on its platform, or the old wording of one that was `edited`."""

    stored_as = "data.retract"
    person: str
    room: str | None
    conversation: str
    message_id: str
    edited: bool = False


class EraseRepeats(DataChange):
    """Erases what repeats a fact in the rooms that it is no longer shared with."""

    stored_as = "data.erase_repeats"
    person: str
    fact: str


class EraseOverheard(DataChange):
    """Erases what was overheard in some rooms: from one `person`, or `before` some moment."""

    stored_as = "data.erase_overheard"
    rooms: list[str]
    person: str | None = None
    before: datetime | None = None


class MergePeople(DataChange):
    stored_as = "data.merge"
    keep: str
    other: str
