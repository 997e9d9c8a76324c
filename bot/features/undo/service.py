"""Finds the step to take back, checks that it may be, and has each kind's reverter do it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bot.core import PersonRepository, Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.payloads import UndoChange
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.formatting import entry_thing, why_denied
from bot.core.services.shared.models import UNDO_WITHIN, JournalEntry, ThingChange
from bot.core.services.shared.repository import JournalRepository
from bot.core.services.shared.reverters import ChangedSince, Reverter, Reverters
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.undo.models import UndoOutcome, UndoRefused


@dataclass
class UndoService:
    journal: JournalRepository
    shared: SharedThingService
    reverters: Reverters
    membership: MembershipService
    people: PersonRepository
    rooms: RoomRepository

    async def last_step(self, user: UserContext) -> list[JournalEntry]:
        """Returns what is left of the person's latest request, wherever they made it. The newest entry is first."""
        latest = await self.journal.latest_to_undo(user.person.id, user.now - UNDO_WITHIN)
        entries = await self.journal.of_step(user.person.id, latest.step) if latest else []
        return [entry for entry in entries if entry.awaits_undo]

    async def behind(self, user: UserContext, button: UndoChange) -> list[JournalEntry]:
        """Returns the entries that a button stands for, unless they are too old. The newest is first."""
        changer = await self.people.get(button.made_by) if button.made_by else user.person
        entries = await self.journal.of_step(changer.id, button.step) if changer else []
        ids = {user.person.id, *await self.people.former_ids(user.person)} if button.made_by else set()
        return [
            entry
            for entry in entries
            if entry.tool_call == button.tool_call and entry.at > user.now - UNDO_WITHIN
            if not button.made_by or (entry.room and entry.thing and entry.thing.maker in ids)
        ]

    async def undo(self, turn: Turn, entries: Sequence[JournalEntry]) -> UndoOutcome:
        """Takes back all of the entries that can be, or raises `UndoRefused`. Call it in a transaction."""
        try:
            return await self._undo(turn, entries)
        except ChangedSince as changed:
            reason = turn.t("undo.changed_since", thing=entry_thing(turn, changed.entry or entries[0]))
            raise UndoRefused(entries, reason, is_blocked=True) from None
        except NotAllowed as refusal:
            raise UndoRefused(entries, refusal.text) from None

    async def pass_over(self, refused: UndoRefused) -> None:
        await self.journal.close(refused.entries, is_undone=False, is_blocked=refused.is_blocked)

    async def _undo(self, turn: Turn, entries: Sequence[JournalEntry]) -> UndoOutcome:
        outcome, reverted, unchanged = UndoOutcome(entries), list[JournalEntry](), list[JournalEntry]()
        for (name, room_id), group in groupby(entries, lambda entry: (entry.reverter, entry.room)):
            alike = list(group)
            if not name and any(entry.reverter for entry in entries):
                continue
            if (reverter := self.reverters.get(name)) is None:
                outcome.irreversible += alike
                continue
            outcome.erased += [entry for entry in alike if entry.thing is None]
            if not (alike := await self._with_present_owners([entry for entry in alike if entry.thing])):
                continue
            room = await self.rooms.get(room_id) if room_id else None
            if room:
                await self._require(turn, room, alike, reverter)
            there = turn.in_room(room) if room else turn.in_private_chat()
            result = await reverter.revert(replace(there, cause="undo"), alike)
            reverted += result.entries
            unchanged += [] if result.entries else alike
            outcome.replies += result.replies
            outcome.undone += [] if result.replies else result.entries
        if unchanged and not reverted:
            raise ChangedSince(unchanged[0])
        if reverted:
            await self._record(turn, [*reverted, *(entry for entry in entries if not entry.reverter)])
            await self.journal.unblock_before(reverted)
        await self.journal.close(entries, is_undone=bool(reverted))
        return outcome

    async def _require(self, turn: Turn, room: Room, entries: Sequence[JournalEntry], reverter: Reverter) -> None:
        """The person's rights count as they are now, wherever they ask."""
        private = turn.in_private_chat()
        if room.admitted is False or room.bans(turn.person.accounts):
            raise NotAllowed(turn.t("shared.left_room"))
        if not await self.membership.includes(room, turn.person):
            raise NotAllowed(turn.t("shared.left_room"))
        if reverter.for_admins or entries[0].person != turn.person.id:
            await self.shared.require_admin(private, room, even_if_trusted=reverter.for_admins)
        things = [entry.thing for entry in entries if entry.thing and not reverter.checks_rule]
        if denial := next(filter(None, await self.shared.denials(private, things)), None):
            raise NotAllowed(why_denied(turn, denial))

    async def _with_present_owners(self, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
        """A record's person may have been linked into another since."""
        states = [state for entry in entries for state in (entry.before, entry.after) if state and "person" in state]
        owners = {id: await self.people.get(id) for id in {state["person"] for state in states}}
        for state in states:
            if owner := owners[state["person"]]:
                state["person"] = owner.id
        return list(entries)

    async def _record(self, turn: Turn, entries: Sequence[JournalEntry]) -> None:
        """Adds the undoing to each room's journal. The maker is told, and so is whoever made the change."""
        in_rooms = [(entry, entry.thing) for entry in reversed(entries) if entry.room and entry.thing]
        changes = [
            ThingChange(
                thing.model_copy(update={"derived_from": [*thing.derived_from, *entry.derived_from]}),
                "undo",
                is_routine=entry.is_routine and entry.person == turn.person.id,
                names=[entry.person],
            )
            for entry, thing in in_rooms
        ]
        recorded = await self.shared.record(turn, *changes)
        for room in dict.fromkeys(entry.room for entry in recorded if entry.room):
            await self.shared.tell(turn, entries[0].person, room, [entry for entry in recorded if entry.room == room])
