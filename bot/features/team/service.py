"""Reads and changes commitments and decisions. The tracker, the commands and the buttons all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from bot.core import Room, Turn, UserContext
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.language import room_language
from bot.features.team.models import ChangeSource, Commitment, D, Decision, DecisionHistory, Details, Tracked
from bot.features.team.rules import is_said_in
from bot.infra.i18n import Markup, Translator, shortened
from memory import Entity, Fact, Scope
from memory.memory import Memory
from memory.text.lookup import look_up
from memory.text.normalization import plain
from memory.types import Claim, new_id

_LONGEST = 300
_WAIT_FOR_A_YES = timedelta(minutes=30)  # Most people answer in the room, and then need not be asked.


@dataclass
class TeamService:
    """Methods that write must be called in a transaction, and raise `NotFound` if the item has changed meanwhile."""

    memory: Memory
    announcer: FactAnnouncer

    async def commitments(
        self, user: UserContext, rooms: Sequence[Room], finished_since: datetime | None = None
    ) -> list[Tracked[Commitment]]:
        """Returns those of these rooms, and in private the person's own too. The soonest is first."""
        facts = await self.memory.tracked.current(scope_of(user, rooms), "commitment", finished_since=finished_since)
        items, never = tracked(facts, Commitment, rooms), datetime.max.replace(tzinfo=UTC)
        return sorted(items, key=lambda item: item.details.deadline(user.now.tzinfo) or never)

    async def own_commitments(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Commitment]]:
        """Returns the commitments that the person still has to do, or to answer."""
        items = await self.commitments(user, rooms, finished_since=user.now)
        pending = [item for item in items if item.details.is_pending]
        return [item for item in pending if item.details.owner == user.person.id or item.room is None]

    async def decisions(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Decision]]:
        """Returns the decisions and the open disagreements, the oldest first."""
        return tracked(await self.memory.tracked.current(scope_of(user, rooms), "decision"), Decision, rooms)

    async def earlier_versions(self, user: UserContext, items: Sequence[Tracked[D]]) -> dict[str, list[Tracked[D]]]:
        """Returns the earlier versions of each item, the oldest first, by the fact's id."""
        if not items:
            return {}
        found: dict[str, list[Tracked[D]]] = {item.fact.id: [] for item in items}
        rooms = [item.room for item in items if item.room]
        versions = await self.memory.tracked.versions(scope_of(user, rooms), list(found))
        for old in tracked(versions, type(items[0].details), rooms):
            if old.fact.status == "replaced":
                found[old.fact.id].append(old)
        return found

    async def decision_histories(
        self, user: UserContext, rooms: Sequence[Room], about: str = ""
    ) -> list[DecisionHistory]:
        """Returns the decisions, the last changed topic first. `about` keeps only the topics that it matches."""
        items = await self.decisions(user, rooms)
        earlier = await self.earlier_versions(user, items)

        def all_versions(item: Tracked[Decision]) -> list[str]:
            versions = (item, *earlier[item.fact.id])
            return [" ".join(f"{version.details.topic} {version.details.text}" for version in versions)]

        if about:
            topics = {item.details.topic for item in look_up(about, items, all_versions).candidates}
            items = [item for item in items if item.details.topic in topics]
        latest = {(item.fact.rooms, item.details.topic): index for index, item in enumerate(items)}
        items.sort(key=lambda item: (-latest[item.fact.rooms, item.details.topic], item.details.state))
        return [DecisionHistory(item, earlier[item.fact.id]) for item in items]

    async def to_withdraw(
        self, user: UserContext, room: Room, words: str
    ) -> Tracked[Decision] | Sequence[Tracked[Decision]]:
        """Returns what the words name exactly, or else what they may mean. The person's own objection goes first."""
        items = await self.decisions(user, [room])
        allowed = [item for item in items if item.details.state == "decided" or item.fact.person == user.person.id]
        found = look_up(words, allowed, lambda item: [item.details.topic, f"{item.details.topic} {item.details.text}"])
        objections = [item for item in found.exact if item.details.state != "decided"]
        is_one_topic = len({item.details.topic for item in found.exact}) == 1
        return found.only or (objections[0] if objections and is_one_topic else found.candidates)

    async def record_decision(self, origin: ChangeSource, room: Room, new: Decision) -> DecisionHistory:
        """Does what `decide` does, and also returns the version that was replaced."""
        before = await self.decisions(origin.turn, [room])
        item = await self.decide(origin, room, new)
        replaced = [old for old in before if old.fact.id == item.fact.id and old.details != item.details]
        return DecisionHistory(item, replaced)

    async def save_commitment(
        self, origin: ChangeSource, room: Room | None, new: Commitment, old: Tracked[Commitment] | None
    ) -> Tracked[Commitment]:
        if old and new == old.details:
            return old
        turn, t = origin.turn, await self._translator(origin.turn, room)
        new = new.with_changes(task=_tidy(new.task), owner_name=_tidy(new.owner_name), project=_tidy(new.project))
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
        return Tracked(await self._write(turn, fact, old), new, room)

    async def decide(self, origin: ChangeSource, room: Room, new: Decision) -> Tracked[Decision]:
        """Stores a decision or a disagreement.

        A decision replaces the one on its topic and ends every disagreement, whereas a disagreement stands beside it.
        """
        turn, items = origin.turn, await self.decisions(origin.turn, [room])
        new = new.with_changes(**{name: _tidy(getattr(new, name)) for name in ("topic", "text", "why", "project")})
        on_topic = [item for item in items if item.room == room and plain(item.details.topic) == plain(new.topic)]
        standing = next((item for item in on_topic if item.details.state == "decided"), None)
        objections = [item for item in on_topic if item.details.state == "disagreement"]
        if on_topic:
            new = new.with_changes(topic=on_topic[0].details.topic, project=new.project or on_topic[0].details.project)
        if new.state == "disagreement":
            old = next((item for item in objections if item.fact.person == turn.person.id), None)
        else:
            old = standing or next(iter(objections), None)
            for item in objections:
                if item is not old:
                    await self.withdraw(origin, item)
        if old and (old.details.state, plain(old.details.text)) == (new.state, plain(new.text)):
            return old
        t = await self._translator(turn, room)
        words = {"topic": Markup(new.topic), "text": Markup(new.text), "name": Markup(turn.person.name)}
        text = t(f"team.fact_{new.state}", **words)
        claim = Claim(
            text=f"{text} ({t('team.because', why=Markup(new.why))})" if new.why else str(text),
            subject=new.topic,
            kind="decision",
            entities=_project(new.project),
            details=new.stored(),
        )
        return Tracked(await self._write(turn, _as_fact(origin, room, claim, new.text, None), old), new, room)

    async def withdraw(self, origin: ChangeSource, item: Tracked[Decision]) -> None:
        turn = origin.turn
        assert item.room
        source, publish = origin.source.source if origin.source else None, partial(self.announcer.publish, turn)
        await self.memory.room_facts.retract(turn.scope, item.room.id, item.fact.version, source, publish)

    async def _write(self, turn: Turn, fact: Fact, old: Tracked[Details] | None) -> Fact:
        publish = partial(self.announcer.publish, turn)
        change = await self.memory.tracked.write(turn.scope, fact, old.fact if old else None, publish)
        assert change.new
        return change.new

    async def _translator(self, user: UserContext, room: Room | None) -> Translator:
        return Translator(await room_language(self.memory, user, room) if room else user.person.language)


def scope_of(user: UserContext, rooms: Sequence[Room]) -> Scope:
    return replace(user.scope, readable=tuple(room.id for room in rooms))


def tracked(facts: Sequence[Fact], kind: type[D], rooms: Sequence[Room]) -> list[Tracked[D]]:
    by_id = {room.id: room for room in rooms}
    return [
        Tracked(fact, details, next((by_id[id] for id in fact.rooms if id in by_id), None))
        for fact in facts
        if (details := kind.of(fact))
    ]


def _tidy(text: str) -> str:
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
        shared_with=() if turn.room else rooms,
        sources=(source.source,) if source else (),
        derived_from=tuple(derived_from),
        valid_from=source.at if source else turn.clock.now(),
        learned_at=turn.clock.now(),
    )
