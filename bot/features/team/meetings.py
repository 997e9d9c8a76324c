"""Records a meeting's actions and decisions together, so that they are one change with one confirmation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.core import Person, Room, Turn
from bot.core.services.people.names import people_named
from bot.core.services.reaching.service import ReachService
from bot.core.services.shared.models import Denial
from bot.features.team.models import (
    ChangeSource,
    Commitment,
    DecisionHistory,
    MeetingAction,
    MeetingNotes,
    Tracked,
)
from bot.features.team.rules import apply_outcome, is_same_pending_task, with_unclear_due
from bot.features.team.service import TeamService
from memory.text.normalization import plain


@dataclass(frozen=True)
class Assignment:
    """An action, and the members whom its owner's name may mean."""

    action: MeetingAction
    people: Sequence[Person]


@dataclass
class RecordedNotes:
    actions: list[tuple[Assignment, Tracked[Commitment]]] = field(default_factory=list)
    decisions: list[DecisionHistory] = field(default_factory=list)
    denials: list[Denial] = field(default_factory=list)
    unrecorded: list[Assignment] = field(default_factory=list)  # These have no owner, or need a room.


@dataclass
class MeetingService:
    team: TeamService
    reach: ReachService

    async def assign(self, turn: Turn, room: Room | None, actions: Sequence[MeetingAction]) -> list[Assignment]:
        """Looks each owner up among the room's members. It asks the platform, so call it outside a transaction."""
        people: dict[str, Sequence[Person]] = {"": []}
        for name in {action.owner for action in actions} - {""}:
            people[name] = await self._members_named(turn, room, name)
        return [Assignment(action, people[action.owner]) for action in actions]

    async def record(
        self, origin: ChangeSource, room: Room | None, assignments: Sequence[Assignment], notes: MeetingNotes
    ) -> RecordedNotes:
        """With no room, only the person's own actions are recorded. Call it in a transaction."""
        recorded = RecordedNotes()
        for each in assignments:
            stored = None
            if each.people or (room and each.action.owner):
                stored = await self._record_action(origin, room, each)
            if isinstance(stored, Tracked):
                recorded.actions.append((each, stored))
            elif stored:
                recorded.denials.append(stored)
            else:
                recorded.unrecorded.append(each)
        if room is None:
            return recorded
        for decision in notes.decisions:
            if isinstance(decided := await self.team.record_decision(origin, room, decision), Denial):
                recorded.denials.append(decided)
            else:
                recorded.decisions.append(decided)
        return recorded

    async def _record_action(
        self, origin: ChangeSource, room: Room | None, assignment: Assignment
    ) -> Tracked[Commitment] | Denial:
        """An owner who is not just one member is recorded by name, and nobody is asked for their yes."""
        turn, action, people = origin.turn, assignment.action, assignment.people
        owner, name = (people[0].id, people[0].name) if len(people) == 1 else ("", action.owner)
        task = with_unclear_due(action.task, action.unclear_due)
        same = (
            item
            for item in await self.team.commitments(turn, [room] if room else [], turn.now)
            if item.room == room and is_same_pending_task(item.details, task, owner)
            if owner or plain(item.details.owner_name) == plain(name)
        )
        old = next(same, None)
        new = old.details if old else Commitment(task=task, state="proposed", owner=owner, owner_name=name)
        new = apply_outcome(new.with_changes(due=action.due or new.due), "open", {turn.person.id})
        return await self.team.save_commitment(origin, room, new, old)

    async def _members_named(self, turn: Turn, room: Room | None, name: str) -> list[Person]:
        """A transcript has whole names, such as "Bo Chen", where the chat may have only "Bo"."""
        if room is None:
            is_own = _is_short_for(turn.person.name, name) or people_named(name, [turn.person])
            return [turn.person] if is_own else await self.reach.directory.find(turn, name, [])
        people = [contact.person for contact in await self.reach.possible(turn.in_room(room), name)]
        if not people and " " in name:
            contacts = await self.reach.possible(turn.in_room(room), name.partition(" ")[0])
            people = [contact.person for contact in contacts if _is_short_for(contact.person.name, name)]
        return people


def _is_short_for(short: str, name: str) -> bool:
    return plain(short) == plain(name.partition(" ")[0])
