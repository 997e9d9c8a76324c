"""A change to a shared thing: as it is proposed, denied, requested and recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel

from bot.core.context import Address
from bot.core.identity.models import Person, Room
from bot.core.payloads import Payload, StoredPayload
from bot.core.personal_data import ExportRecord
from bot.core.ports import SharedThing
from bot.infra.owned import DERIVED_FROM, Owned, new_id

ChangeAction = Literal[
    "add", "add_to", "take_from", "change", "reword", "move", "skip", "finish", "remove", "clear", "erase",
    "close", "restore", "lock", "unlock", "hand_over", "undo",
]  # fmt: skip

Fields = Mapping[str, Any]  # These are a setting's values, as JSON has them.

PRIVATE = ""  # This is the `room` of a thing that is one person's own.
IRREVERSIBLE = "irreversible"  # No reverter has this name.
UNDO_WITHIN = timedelta(days=30)  # The entries of private things are deleted after this time too.


@dataclass(frozen=True)
class ProposedChange:
    """A change that someone wants. Others read `words` and the payload is run as it is, so the two must agree."""

    action: ChangeAction
    payload: Payload  # The action that handles this makes the change.
    words: str = ""  # These are the new text, the new time or the like.
    # It changes only part of the thing, so it is offered or requested together with the turn's other such changes.
    is_partial: bool = False
    only_here: Payload | None = None  # This makes a thing of the asking room's, in place of changing a wider room's.
    id: str = field(default_factory=new_id, compare=False)  # It stays the same when a later change is joined to it.


@dataclass(frozen=True)
class ThingChange:
    """`before` and `after` are the stored records. They must hold nothing that the thing's room may not read."""

    thing: SharedThing  # It is described as it was before the change, unless it is new.
    action: ChangeAction
    before: BaseModel | Fields | None = None
    after: BaseModel | Fields | None = None
    now: str = ""  # This tells a reader what the thing has become.
    is_routine: bool = False  # The maker is not told of it, as when an item is ticked off.
    names: Sequence[str] = ()  # These are the ids of the people whom `now` names, so that their erasure reaches it.
    # This names what takes it back, by default the thing's kind. It is empty if another change of the step does that.
    reverter: str | None = None


def private_thing(kind: str, id: str = "", title: str = "") -> SharedThing:
    return SharedThing(kind=kind, id=id or new_id(), room=PRIVATE, maker=None, title=title)


@dataclass(frozen=True)
class Denial:
    """Why a change was not made."""

    reason: Literal[
        "requested", "already_requested", "too_many_requests", "room_is_busy", "nobody_to_ask",
        "not_yours", "admins_only", "locked", "elsewhere", "not_a_member",
    ]  # fmt: skip
    thing: SharedThing
    room: Room
    proposal: ProposedChange | None = None
    asked: Sequence[Person] = ()  # The request has gone to these people.


class JournalEntry(Owned):
    """One change. `person` made it, and the entry belongs to `room`, or else to them alone."""

    room: str | None
    at: datetime
    action: ChangeAction
    kind: str
    key: str  # This is the thing's `key`.
    approved_by: str | None = None
    # The thing's maker and all who have changed it. The entry may hold words of each, so each one's erasure reaches it.
    contributors: list[str] = []
    step: str = ""  # The entries of one request share this. It is empty if the entry cannot be undone or passed over.
    tool_call: str = ""  # A model's call made the change. Its Undo button leaves the step's other calls alone.
    order: int = 0
    reverter: str = ""
    awaits_undo: bool = False  # The person asked for it, and /undo has neither taken it back nor passed over it.
    is_undone: bool = False
    is_routine: bool = False  # The maker was not told of it, and is not told if it is undone.
    purge_at: datetime | None = None
    thing: SharedThing | None = None  # An erasure empties this field and those below it.
    now: str = ""
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None

    @classmethod
    def without_words(cls, stored: ExportRecord) -> "JournalEntry":
        """Returns what an erasure leaves of an entry: who changed which kind of thing, and when."""
        erased = {"thing", "now", "before", "after", DERIVED_FROM, "shown"}
        return cls.model_validate({name: value for name, value in stored.items() if name not in erased})


class ChangeRequest(Owned):
    """A change that `person` has asked for. It is kept once it is answered, since it counts towards their limit."""

    room: str
    at: datetime
    thing: SharedThing
    action: ChangeAction
    words: str
    payload: StoredPayload
    asked_in: Address
    proposal: str = ""  # This is the id of the `ProposedChange`.
    task: str | None = None  # The task or the turn with this id may add to the request.
    status: Literal["open", "approved", "declined"] = "open"
    contributors: list[str] = []  # This is the thing's maker, whose words its title holds.


class ErasedRequest(Owned):
    """What an erasure leaves of a request. It goes on counting, or deleting each message would lift the limit."""

    room: str
    at: datetime
    status: str
    purge_at: datetime

    @classmethod
    def of(cls, stored: ExportRecord) -> "ErasedRequest":
        return cls.model_validate({name: stored[name] for name in ("person", "room", "at", "status", "purge_at")})


class AnswerRequest(Payload):
    stored_as = "shared.answer"

    asker: str
    id: str
    approve: bool


class PassOnChange(Payload):
    """The button that takes a change to the wider room whose thing it is."""

    stored_as = "shared.pass_on"

    room: str
    words: str
    payload: StoredPayload


class SeveralChanges(Payload):
    """Runs these actions in order, in one transaction."""

    stored_as = "shared.several"

    steps: list[StoredPayload]


class ApplyApproved(Payload):
    stored_as = "shared.apply_approved"

    id: str
    approver: str


class ApplyPassedOn(PassOnChange):
    stored_as = "shared.apply_passed_on"
