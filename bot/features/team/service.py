"""Reads and changes commitments and decisions. The tracker, the commands and the buttons all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from bot.core import Person, PersonRepository, Room, Turn, UserContext
from bot.core.services.facts import FactAnnouncer
from bot.core.services.origins import MessageLinks
from bot.core.services.people.language import room_language
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import SharedFacts, with_sources_of
from bot.core.services.shared.models import Denial, ProposedChange
from bot.features.team.models import (
    ChangeSource,
    Commitment,
    D,
    Decision,
    DecisionHistory,
    Details,
    SaveCommitment,
    SaveDecision,
    Tracked,
    WithdrawDecision,
)
from bot.features.team.rules import is_owners_answer, is_said_in
from bot.infra.i18n import Markup, Translator, shortened
from memory import Change, Entity, Fact, Scope
from memory.memory import Memory
from memory.text.lookup import look_up
from memory.text.normalization import plain
from memory.types import Claim, new_id

_LONGEST = 300
_WAIT_FOR_A_YES = timedelta(minutes=30)  # Most people answer in the room, and then need not be asked.


@dataclass
class TeamService:
    """Methods that write must be called in a transaction, and raise `NotFound` if the item has changed meanwhile.

    They return a `Denial` if the person may not make the change, or not from this place.
    """

    memory: Memory
    announcer: FactAnnouncer
    shared: SharedFacts
    visibility: VisibilityService
    links: MessageLinks
    people: PersonRepository

    async def commitments(
        self, user: UserContext, rooms: Sequence[Room], finished_since: datetime | None = None
    ) -> list[Tracked[Commitment]]:
        """Returns those of this place and these rooms. This room's come first, and then the soonest."""
        facts = await self.memory.tracked.current(
            await self._scope(user, rooms), "commitment", finished_since=finished_since
        )
        items, never = tracked(facts, Commitment, [*rooms, user.room]), datetime.max.replace(tzinfo=UTC)
        items = await self._with_owner_zones(user, items)
        items.sort(key=lambda item: item.details.deadline(item.owner_zone or user.now.tzinfo) or never)
        return sorted(items, key=lambda item: user.room not in (None, item.room))

    async def own_commitments(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Commitment]]:
        """Returns the commitments that the person still has to do, or to answer."""
        items = await self.commitments(user, rooms, finished_since=user.now)
        pending = [item for item in items if item.details.is_pending]
        return [item for item in pending if item.details.owner == user.person.id or item.room is None]

    async def decisions(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Decision]]:
        """Returns the decisions and the open disagreements, the oldest first."""
        return tracked(
            await self.memory.tracked.current(await self._scope(user, rooms), "decision"), Decision, [*rooms, user.room]
        )

    async def earlier_versions(
        self, user: UserContext, rooms: Sequence[Room], items: Sequence[Tracked[D]]
    ) -> dict[str, list[Tracked[D]]]:
        """Returns the earlier versions of each item, the oldest first, by the fact's id."""
        if not items:
            return {}
        found: dict[str, list[Tracked[D]]] = {item.fact.id: [] for item in items}
        versions = await self.memory.tracked.versions(await self._scope(user, rooms), list(found))
        for old in tracked(versions, type(items[0].details), [*rooms, user.room]):
            if old.fact.status == "replaced":
                found[old.fact.id].append(old)
        return found

    async def decision_histories(
        self, user: UserContext, rooms: Sequence[Room], about: str = ""
    ) -> list[DecisionHistory]:
        """Returns the decisions, this room's and the last changed first. `about` keeps only the matching topics."""
        items = await self.decisions(user, rooms)
        earlier = await self.earlier_versions(user, rooms, items)

        def all_versions(item: Tracked[Decision]) -> list[str]:
            versions = (item, *earlier[item.fact.id])
            return [" ".join(f"{version.details.topic} {version.details.text}" for version in versions)]

        if about:
            topics = {item.details.topic for item in look_up(about, items, all_versions).candidates}
            items = [item for item in items if item.details.topic in topics]
        latest = {(item.fact.rooms, item.details.topic): index for index, item in enumerate(items)}
        items.sort(key=lambda item: (-latest[item.fact.rooms, item.details.topic], item.details.state))
        items.sort(key=lambda item: user.room not in (None, item.room))
        said = {
            item.fact.id: (item.room.id, item.fact.message_ids[-1]) for item in items if item.room and item.fact.sources
        }
        links = await self.links.to(rooms, said.values())
        return [
            DecisionHistory(item, earlier[item.fact.id], links.get(said.get(item.fact.id, ("", "")))) for item in items
        ]

    async def to_withdraw(
        self, user: UserContext, rooms: Sequence[Room], words: str
    ) -> Tracked[Decision] | Sequence[Tracked[Decision]]:
        """Returns what the words name exactly, or else what they may mean. The person's own objection goes first."""
        if (
            user.room
            and user.room in rooms
            and len(rooms) > 1
            and (here := await self.to_withdraw(user, [user.room], words))
        ):
            return here
        items = [item for item in await self.decisions(user, rooms) if item.room is None or item.room in rooms]
        allowed = [item for item in items if item.details.state == "decided" or item.fact.person == user.person.id]
        found = look_up(words, allowed, lambda item: [item.details.topic, f"{item.details.topic} {item.details.text}"])
        objections = [item for item in found.exact if item.details.state != "decided"]
        is_one_topic = len({(item.room, item.details.topic) for item in found.exact}) == 1
        return found.only or (objections[0] if objections and is_one_topic else found.candidates)

    async def record_decision(self, origin: ChangeSource, room: Room, new: Decision) -> DecisionHistory | Denial:
        """Does what `decide` does, and also returns the version that was replaced, if this place may be shown it."""
        before = await self.decisions(origin.turn, [room])
        item = await self.decide(origin, room, new, await self._in_a_wider_room(origin.turn, room, new))
        if isinstance(item, Denial):
            return item
        ended = {item.fact.id, *(each.version for each in item.fact.overrides)}
        replaced = [old for old in before if ended & {old.fact.id, old.fact.version} and old.details != item.details]
        return DecisionHistory(item, replaced)

    async def save_commitment(
        self, origin: ChangeSource, room: Room | None, new: Commitment, old: Tracked[Commitment] | None
    ) -> Tracked[Commitment] | Denial:
        if old and new == old.details:
            return old
        turn, person = origin.turn, origin.turn.person
        is_answer = old and turn.room in (None, room) and is_owners_answer(old.details, new, person.id, person.name)
        new, fact = await self._commitment_fact(origin, room, new, old)
        if room and not is_answer:
            payload = SaveCommitment(room=room.id, version=old.fact.version if old else None, commitment=new)
            proposal = ProposedChange("change" if old else "add", payload, fact.text)
            if denial := await self._check(origin, room, old, fact, proposal):
                return denial
        return await self._write(turn, Tracked(fact, new, room), old)

    async def give_away(self, turn: Turn, item: Tracked[Commitment], receiver: Person) -> None:
        """Makes a commitment someone else's in a hand-over, which has its own check and its own journal entry."""
        owners = {"owner": receiver.id, "owner_name": receiver.name, "earlier_owner": "", "earlier_owner_name": ""}
        new = item.details.with_changes(state="proposed", ask_from="", **owners)
        _, fact = await self._commitment_fact(ChangeSource(turn, None), item.room, new, item)

        async def on_change(change: Change) -> None:
            await self.shared.record_privately(turn, change)
            await self.announcer.tell_features(turn, change)

        await self.memory.tracked.write(turn.scope, fact, item.fact, on_change)

    async def decide(
        self, origin: ChangeSource, room: Room, new: Decision, elsewhere: Tracked[Decision] | None = None
    ) -> Tracked[Decision] | Denial:
        """Stores a decision or a disagreement.

        A decision replaces the one on its topic and ends every disagreement, whereas a disagreement stands beside it.
        If the room has none on the topic, it may reverse one from `elsewhere`, which is a room that cannot read this.
        """
        # Decisions from hidden talk are read too, since a topic must not come to have two.
        turn, everything = origin.turn, Scope(origin.turn.person.id, room.id)
        items = tracked(await self.memory.tracked.current(everything, "decision"), Decision, [room])
        new = new.with_changes(**{name: tidy(getattr(new, name)) for name in ("topic", "text", "why", "project")})
        on_topic = [item for item in items if plain(item.details.topic) == plain(new.topic)]
        standing = next((item for item in on_topic if item.details.state == "decided"), None)
        objections = [item for item in on_topic if item.details.state == "disagreement"]
        shown = [item for item in await self.decisions(turn, [room]) if item in on_topic] if on_topic else []
        if shown:
            new = new.with_changes(topic=shown[0].details.topic, project=new.project or shown[0].details.project)
        if new.state == "disagreement":
            old = next((item for item in objections if item.fact.person == turn.person.id), None)
        else:
            old = standing or next(iter(objections), None)
        is_repeat = (
            old in shown
            and old
            and (old.details.state, plain(old.details.text)) == (new.state, plain(new.text))
            and not (old.is_claim and new.state == "decided")
        )
        fact = await self._decision_fact(origin, room, new)
        proposal = ProposedChange("change" if old else "add", SaveDecision(room=room.id, decision=new), fact.text)
        if not is_repeat and (denial := await self._check(origin, room, old, fact, proposal)):
            return (
                denial
                if old is None or old in shown
                else replace(denial, thing=denial.thing.model_copy(update={"title": new.topic}))
            )
        for item in objections if new.state == "decided" else ():
            if item is not old and not await self.shared.check(turn, await self.shared.thing(item.fact, room.id)):
                await self.withdraw(origin, item)
        if old and is_repeat:
            return old
        return await self._write(turn, Tracked(fact, new, room), old or (elsewhere if new.state == "decided" else None))

    async def withdraw(self, origin: ChangeSource, item: Tracked[Decision]) -> Tracked[Decision] | Denial:
        turn, room = origin.turn, item.room
        if room is None:  # An imported decision has lost its room.
            await self.memory.facts.retract(turn.scope, item.fact.id, partial(self.announcer.record, turn))
            return item
        proposal = ProposedChange("remove", WithdrawDecision(fact=item.fact.id))
        if denial := await self.shared.check(turn, await self.shared.thing(item.fact, room.id), proposal):
            return denial
        source, approver = origin.source.source if origin.source else None, turn.approved_by or turn.person
        change = await self.memory.room_facts.retract(
            turn.scope,
            room.id,
            item.fact.version,
            source,
            partial(self.announcer.record, turn),
            approved_by=approver.id,
        )
        return replace(item, offers=change.offers)

    async def _with_owner_zones(
        self, user: UserContext, items: Sequence[Tracked[Commitment]]
    ) -> list[Tracked[Commitment]]:
        ids = {item.details.owner for item in items if item.details.due and item.details.is_pending}
        others = await self.people.some(sorted(ids - {"", user.person.id}))
        owners = {person.id: person for person in (user.person, *others)}
        return [
            replace(item, owner_zone=replace(user, person=owner, room=item.room).now.tzinfo)
            if (owner := owners.get(item.details.owner))
            else item
            for item in items
        ]

    async def _in_a_wider_room(self, turn: Turn, room: Room, new: Decision) -> Tracked[Decision] | None:
        """Returns the decision on the same topic in a room that this one can read and that cannot read this one."""
        if room != turn.room or not (others := (await self.visibility.rooms(turn))[1:]):
            return None
        found = [
            item
            for item in await self.decisions(turn, others)
            if item.room in others and item.details.state == "decided" and plain(item.details.topic) == plain(new.topic)
        ]
        wider = [item for item in found if item.room and not await self.visibility.may_use(item.room, room)]
        return wider[0] if len(wider) == 1 else None

    async def _check(
        self, origin: ChangeSource, room: Room, old: Tracked[Details] | None, new: Fact, proposal: ProposedChange
    ) -> Denial | None:
        is_for_admins = room.is_moderated and new.kind == "decision" and new.details["state"] == "decided"
        if old is None and origin.turn.room == room and not is_for_admins:
            return None
        thing = await self.shared.thing(old.fact if old else new, room.id)
        thing = thing.model_copy(update={"maker": None}) if is_for_admins else thing
        return await self.shared.check(origin.turn, with_sources_of(thing, new), proposal)

    async def _commitment_fact(
        self, origin: ChangeSource, room: Room | None, new: Commitment, old: Tracked[Commitment] | None
    ) -> tuple[Commitment, Fact]:
        turn, t = origin.turn, await self._translator(origin.turn, room)
        new = new.with_changes(task=tidy(new.task), owner_name=tidy(new.owner_name), project=tidy(new.project))
        if new.state == "proposed" and not (old and old.details.owner == new.owner and new.ask_from):
            is_overheard = origin.source is not None and origin.source.role == "person"
            new = new.with_changes(ask_from=(turn.now + is_overheard * _WAIT_FOR_A_YES).isoformat(timespec="seconds"))
        due = t("team.due", day=Markup(new.due[:16].replace("T", " "))) if new.due and new.is_pending else ""
        text = t(f"team.fact_{new.state}", name=Markup(new.owner_name), task=Markup(new.task))
        claim = Claim(
            text=f"{text} ({due})" if due else str(text),
            subject=new.owner_name,
            kind="commitment",
            entities=(Entity(name=new.owner_name, kind="person"), *_project(new.project)),
            details=new.stored(),
        )
        fact = _as_fact(origin, room, claim, new.task, old.fact if old and old.details.task == new.task else None)
        if new.is_pending:
            fact = fact.model_copy(update={"event_at": new.due_at(turn.now.tzinfo), "all_day": not new.has_time})
        return new, fact

    async def _decision_fact(self, origin: ChangeSource, room: Room, new: Decision) -> Fact:
        t = await self._translator(origin.turn, room)
        words = {"topic": Markup(new.topic), "text": Markup(new.text), "name": Markup(origin.turn.person.name)}
        text = t(f"team.fact_{new.state}", **words)
        claim = Claim(
            text=f"{text} ({t('team.because', why=Markup(new.why))})" if new.why else str(text),
            subject=new.topic,
            kind="decision",
            entities=_project(new.project),
            details=new.stored(),
        )
        return _as_fact(origin, room, claim, new.text, None)

    async def _write(self, turn: Turn, new: Tracked[D], old: Tracked[Details] | None) -> Tracked[D]:
        record = partial(self.announcer.record, turn)
        before, approver = old.fact if old else None, (turn.approved_by or turn.person).id
        change = await self.memory.tracked.write(turn.scope, new.fact, before, record, approved_by=approver)
        assert change.new
        return replace(new, fact=change.new, offers=change.offers)

    async def _scope(self, user: UserContext, rooms: Sequence[Room]) -> Scope:
        hides_talk = any(room.hidden_before for room in rooms if room != user.room)
        scope = await self.visibility.scope(user) if hides_talk else user.scope
        return replace(scope, readable=tuple(room.id for room in rooms))

    async def _translator(self, user: UserContext, room: Room | None) -> Translator:
        return Translator(await room_language(self.memory, user, room) if room else user.person.language)


def tracked(facts: Sequence[Fact], kind: type[D], rooms: Sequence[Room | None]) -> list[Tracked[D]]:
    by_id = {room.id: room for room in rooms if room}
    return [
        Tracked(fact, details, next((by_id[id] for id in fact.rooms if id in by_id), None))
        for fact in facts
        if (details := kind.of(fact))
    ]


def tidy(text: str) -> str:
    return shortened(text.encode(errors="replace").decode(), _LONGEST)


def _project(name: str) -> tuple[Entity, ...]:
    return (Entity(name=name, kind="project"),) if name else ()


def _as_fact(origin: ChangeSource, room: Room | None, claim: Claim, words: str, carried_from: Fact | None) -> Fact:
    """Builds the fact. If someone else said the `words`, it derives from their message, and is erased with it."""
    turn, source, version = origin.turn, origin.source, new_id()
    if source and is_said_in(words, source.text):
        derived_from: Sequence[str] = ()
    elif carried_from:
        entries = [earlier.entry for earlier in carried_from.sources]
        derived_from = carried_from.derived_from or entries or [carried_from.version]
    else:
        derived_from = [entry.id for entry in origin.context if is_said_in(words, entry.text)][:1]
        derived_from = derived_from or [entry.id for entry in origin.context]
    rooms = (room.id,) if room else ()
    return Fact(
        **dict(claim) | {"communal": room is not None},
        id=version,
        version=version,
        person=turn.person.id,
        speaker=turn.person.name,
        rooms=rooms,
        shared_with=() if turn.room == room else rooms,
        sources=(source.source,) if source else (),
        derived_from=(*derived_from, *origin.derived_from),
        valid_from=source.at if source else turn.clock.now(),
        learned_at=turn.clock.now(),
    )
