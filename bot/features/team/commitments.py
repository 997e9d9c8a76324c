"""Works out what a person's request does to a commitment. Only `store` writes, so the rest may ask the platform."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from bot.core import Person, Room, Turn, UserContext
from bot.core.services.people.directory import names_in
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.names import distinct_name
from bot.core.services.reaching.service import EVERYONE, ReachService
from bot.core.services.shared.models import Denial
from bot.features.team.models import (
    ChangeSource,
    Commitment,
    CommitmentEdit,
    CommitmentRefused,
    OwnerUnclear,
    SaveCommitment,
    Tracked,
)
from bot.features.team.rules import Outcome, apply_outcome, hand_over, is_same_pending_task
from bot.features.team.service import TeamService
from bot.infra.i18n import shortened
from memory import Entry, NotFound
from memory.text.lookup import is_name_among, look_up

_OUTCOMES: dict[CommitmentEdit, Outcome] = {"done": "done", "drop": "dropped", "refuse": "refused"}


@dataclass(frozen=True)
class CommitmentChange:
    room: Room | None
    new: Commitment
    old: Tracked[Commitment] | None

    def payload(self, room: Room) -> SaveCommitment:
        return SaveCommitment(room=room.id, version=self.old.fact.version if self.old else None, commitment=self.new)


@dataclass
class CommitmentService:
    """A method that takes an owner's name raises `OwnerUnclear` or `CommitmentRefused` unless it fits one member."""

    team: TeamService
    membership: MembershipService
    reach: ReachService

    async def find(
        self, user: UserContext, rooms: Sequence[Room], words: str
    ) -> Tracked[Commitment] | Sequence[Tracked[Commitment]]:
        """Returns the pending commitment that an id or some words name exactly, or else those that they may mean.

        One of this room's is preferred to another room's.
        """
        if user.room and user.room in rooms and len(rooms) > 1:
            here = await self.find(user, [user.room], words)
            if isinstance(here, Tracked):
                return here
        items = await self.team.commitments(user, rooms)
        items = [item for item in items if item.room is None or item.room in rooms]
        pending, tasks = [item for item in items if item.details.is_pending], [item.details.task for item in items]
        if by_id := next((item for item in pending if item.fact.id == words), None):
            return by_id
        found = look_up(words, pending, lambda item: [item.details.task])
        if not found.exact:
            found = look_up(words, pending, lambda item: [f"{item.details.owner_name} {item.details.task}"])
        # A task that is over is not mistaken for an open one that has further words.
        names_another = (
            found.only and not is_name_among(words, [found.only.details.task]) and is_name_among(words, tasks)
        )
        return found.only if found.only and not names_another else found.candidates

    async def own(self, user: UserContext, id: str) -> Tracked[Commitment] | None:
        items = await self.team.own_commitments(user, await self.membership.rooms_here(user))
        return next((item for item in items if item.fact.id == id), None)

    async def plan_add(self, turn: Turn, room: Room | None, task: str, due: str, owner_name: str) -> CommitmentChange:
        """Plans a new commitment, or an update of a pending one with the same task and owner."""
        items = await self.team.commitments(turn, [room] if room else [])

        def plan(owner: Person) -> CommitmentChange:
            same = (item for item in items if item.room == room and is_same_pending_task(item.details, task, owner.id))
            old = next(same, None)
            new = old.details if old else Commitment(task=task, state="proposed", owner=owner.id, owner_name=owner.name)
            new = apply_outcome(new.with_changes(due=due or new.due), "open", {turn.person.id})
            return CommitmentChange(room, new, old)

        return await self._for_member(turn, room, owner_name, plan) if owner_name else plan(turn.person)

    async def plan_edit(
        self, turn: Turn, item: Tracked[Commitment], edit: CommitmentEdit, target: str = ""
    ) -> CommitmentChange:
        """Plans an edit. `target` is the new owner's name for "give", and the new `Commitment.due` for "move"."""

        def planned(new: Commitment) -> CommitmentChange:
            return CommitmentChange(item.room, apply_outcome(new, _OUTCOMES.get(edit, "open"), {turn.person.id}), item)

        def given_to(owner: Person) -> CommitmentChange:
            return planned(hand_over(item.details, owner.id, owner.name))

        if edit in ("give", "accept"):
            return (
                await self._for_member(turn, item.room, target, given_to) if edit == "give" else given_to(turn.person)
            )
        new = item.details
        if edit == "move":
            new = new.with_changes(due=target)
        elif edit == "delay":
            due = max(new.due_at(turn.now.tzinfo) or turn.now, turn.now) + timedelta(days=1)
            new = new.with_changes(due=due.isoformat(timespec="minutes") if new.has_time else due.date().isoformat())
        return planned(new)

    async def store(
        self, turn: Turn, change: CommitmentChange, source: Entry | None = None
    ) -> Tracked[Commitment] | Denial | None:
        """Returns None if the commitment has changed meanwhile. Call it in a transaction."""
        with suppress(NotFound):
            return await self.team.save_commitment(ChangeSource(turn, source), change.room, change.new, change.old)
        return None

    async def _for_member(
        self, turn: Turn, room: Room | None, name: str, plan: Callable[[Person], CommitmentChange]
    ) -> CommitmentChange:
        """Returns the plan for the one member of the room whom the name means."""
        if room is None:
            raise CommitmentRefused("which_room")
        people = [contact.person for contact in await self.reach.possible(turn.in_room(room), name)]
        if not people and (len(names_in(name)) > 1 or EVERYONE.fullmatch(name)):
            raise CommitmentRefused("one_owner")
        if not people:
            raise CommitmentRefused("not_in_room", name=shortened(name, 40), room=room.title)
        changes = [plan(person) for person in people]
        if len(people) > 1:
            options = [
                (distinct_name(one, people), each.payload(room)) for one, each in zip(people, changes, strict=True)
            ]
            raise OwnerUnclear(options, [each.old.fact.id for each in changes if each.old])
        return changes[0]
