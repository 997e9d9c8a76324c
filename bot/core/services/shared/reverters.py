"""How a feature makes its changes undoable. `features/undo` takes them back from the journal.

1. Record every change in its transaction, private ones too. A private thing has the room `PRIVATE`, passes every
   check, is in no /audit and is kept for `UNDO_WITHIN`. `before` and `after` are the stored records, or None.

       thing = SharedThing(kind="watch", id=old.id, room=old.room or PRIVATE, maker=old.person, title=old.title)
       await self.shared.record(turn, ThingChange(thing, "remove", before=old))

2. Register a reverter under the thing's kind in `plugin.py`. For an `OwnedRepository` that is one line. Its `delete`
   is used as it is, and `then` sets the timers of the records that are back.

       container[Reverters]["watch"] = RecordReverter(watches, then=service.resume, ignored={"checked_at"})

   A setting is recorded with `record_fields`, and has a `FieldReverter(read, write)`. Anything else subclasses
   `Reverter`. A change may name another reverter than its kind's, in `ThingChange.reverter`.

3. Give the confirmation of a destructive change its Undo button: `Reply(text, undoable=True)`.

4. Name what cannot be taken back with `await self.shared.record_irreversible(turn, "sent_message")`, so that /undo
   says so. That kind is named under [things] in a wording.toml. A change with the action "erase" needs no such call.

5. List each new command, button and tool in `tests/bot/features/undo/test_coverage.py`.

A change of a fact needs none of this if it reaches `FactAnnouncer`. All that one request records is one step. What a
job records is no step of its person's, unless the job runs in `replace(turn, cause="request")`.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from bot.core.ports import SharedThing
from bot.core.replies import Reply
from bot.core.services.shared.models import Fields, JournalEntry
from bot.core.turn import Turn
from bot.infra.owned import DERIVED_FROM, Owned

R = TypeVar("R", bound=Owned)
_Key = tuple[str, str]  # These are a record's person and its id.


class ChangedSince(Exception):
    """The thing is no longer as the entry left it, so undoing that would lose a later change."""

    def __init__(self, entry: JournalEntry | None = None) -> None:
        self.entry = entry


@dataclass(frozen=True)
class Reversal:
    entries: Sequence[JournalEntry]  # These were taken back. The others' things were as before already.
    replies: Sequence[Reply] = ()  # If there are any, they are said in place of the journal's lines.


class Reverter(ABC):
    """Puts things back as they were. The caller checks the room's rule, journals the undoing and tells the makers."""

    for_admins = False  # Only an admin may undo such a change, even in a trusted room.
    checks_rule = False  # It applies a rule of its own, in place of the one for shared things.

    @abstractmethod
    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        """Takes back entries of one place, which come newest first. The turn is in that place, and in a transaction.

        Raising `ChangedSince` or `NotAllowed` refuses the whole step. Nothing that it records is journalled.
        """


class Reverters(dict[str, Reverter]):
    """A feature's `plugin.py` adds its reverters here. Their names are stored, so they must never change."""

    def __init__(self) -> None:
        super().__init__()


@dataclass
class FieldReverter(Reverter):
    """Puts back the fields that a change set. `read` returns them as they are now, and `write` gets them all."""

    read: Callable[[Turn, SharedThing], Awaitable[Fields]]
    write: Callable[[Turn, SharedThing, Fields], Awaitable[object]]
    for_admins: bool = False

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        reverted = []
        for entry in entries:
            assert entry.thing
            current, before, after = await self.read(turn, entry.thing), entry.before or {}, entry.after or {}
            if before.items() <= current.items():
                continue
            if not after.items() <= current.items():
                raise ChangedSince(entry)
            await self.write(turn, entry.thing, {**current, **before})
            reverted.append(entry)
        return Reversal(reverted)


class Records(Protocol[R]):
    model: type[R]

    async def get(self, person: str, id: str) -> R | None: ...

    async def save(self, record: R) -> None: ...

    async def delete(self, record: R) -> None: ...


@dataclass
class RecordReverter(Reverter, Generic[R]):
    """Replaces the stored record `after` with `before`. The two may differ in their id or their person."""

    records: Records[R]
    then: Callable[[Turn, Sequence[R]], Awaitable[object]] | None = None  # It may raise, as `revert` may.
    ignored: Collection[str] = ()  # Kith changes these fields by itself, which is no reason to refuse.

    async def revert(self, turn: Turn, entries: Sequence[JournalEntry]) -> Reversal:
        reverted, stored, wanted = [], dict[_Key, R | None](), dict[_Key, R | None]()
        for entry in entries:
            before, after = (
                self.records.model.model_validate(state) if state else None for state in (entry.before, entry.after)
            )
            keys = [(record.person, record.id) for record in (after, before) if record]
            for key in (key for key in keys if key not in stored):
                stored[key] = await self.records.get(*key)
            current = next(filter(None, (wanted.get(key, stored[key]) for key in keys)), None)
            if self._is_same(current, before):
                continue
            if not self._is_same(current, after):
                raise ChangedSince(entry)
            wanted |= dict.fromkeys(keys) | ({keys[-1]: before} if before else {})
            reverted.append(entry)
        for key, record in wanted.items():
            if record is None and (gone := stored[key]):
                await self.records.delete(gone)
        restored = [record for record in reversed(wanted.values()) if record]  # They keep their order on a list.
        for record in restored:
            await self.records.save(record)
        if self.then and restored:
            await self.then(turn, restored)
        return Reversal(reverted)

    def _is_same(self, one: R | None, other: R | None) -> bool:
        if one is None or other is None:
            return one is other
        left_out = {"derived_from", DERIVED_FROM, "shown", *self.ignored}
        return bool(_as_stored(one.model_dump(exclude=left_out)) == _as_stored(other.model_dump(exclude=left_out)))


def _as_stored(value: Any) -> Any:
    """MongoDB keeps a time only to the millisecond, and keeps no tuples."""
    if isinstance(value, dict):
        return {name: _as_stored(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_stored(each) for each in value]
    return value.replace(microsecond=value.microsecond // 1000 * 1000) if isinstance(value, datetime) else value
