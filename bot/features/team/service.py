"""Reads and changes commitments and decisions. The tracker, the commands and the buttons all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from bot.core import Room, Turn, UserContext
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.language import room_language
from bot.features.team.models import Commitment, D, Decision, Details, Grounds, Tracked
from bot.features.team.rules import is_said_in
from bot.infra.i18n import Markup, Translator, shortened
from memory import Entity, Fact, Scope
from memory.memory import Memory
from memory.text.normalization import plain
from memory.types import Claim, new_id

_LONGEST = 300
_WAIT_FOR_A_YES = timedelta(minutes=30)  # most people answer in the room, and then need not be asked


@dataclass
class TeamService:
    """Methods that write must be called in a transaction, and raise `NotFound` if the item has changed meanwhile."""

    memory: Memory
    announcer: FactAnnouncer

    async def commitments(
        self, user: UserContext, rooms: Sequence[Room], finished_since: datetime | None = None
    ) -> list[Tracked[Commitment]]:
        """Of these rooms, and in private the person's own too. The soonest is first."""
        facts = await self.memory.tracked.current(scope_of(user, rooms), "commitment", finished_since=finished_since)
        never = datetime.max.replace(tzinfo=UTC)
        return sorted(tracked(facts, Commitment, rooms), key=lambda item: item.it.deadline(user.now.tzinfo) or never)

    async def own_commitments(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Commitment]]:
        """Those that the person still has to do, or to answer."""
        items = await self.commitments(user, rooms, finished_since=user.now)
        return [item for item in items if item.it.is_pending and (item.it.owner == user.person.id or item.room is None)]

    async def decisions(self, user: UserContext, rooms: Sequence[Room]) -> list[Tracked[Decision]]:
        """With the open disagreements, oldest first."""
        return tracked(await self.memory.tracked.current(scope_of(user, rooms), "decision"), Decision, rooms)

    async def earlier(self, user: UserContext, items: Sequence[Tracked[D]]) -> dict[str, list[Tracked[D]]]:
        """The versions before these, oldest first, by the fact's id."""
        found: dict[str, list[Tracked[D]]] = {item.fact.id: [] for item in items}
        rooms = [item.room for item in items if item.room]
        versions = await self.memory.tracked.versions(scope_of(user, rooms), list(found)) if items else []
        for old in tracked(versions, type(items[0].it), rooms) if items else ():
            found[old.fact.id] += [old] if old.fact.status == "replaced" else []
        return found

    async def commit(
        self, grounds: Grounds, room: Room | None, new: Commitment, old: Tracked[Commitment] | None
    ) -> Tracked[Commitment]:
        if old and new == old.it:
            return old
        turn, t = grounds.turn, await self._translator(grounds.turn, room)
        new = new.with_changes(task=_tidy(new.task), owner_name=_tidy(new.owner_name), project=_tidy(new.project))
        if new.state == "proposed" and not (old and old.it.owner == new.owner and new.ask_from):
            is_overheard = grounds.source is not None and grounds.source.role == "person"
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
        fact = _as_fact(grounds, room, claim, new.task, old.fact if old and old.it.task == new.task else None)
        if new.is_pending:
            fact = fact.model_copy(update={"event_at": new.due_at(turn.now.tzinfo), "all_day": not new.has_time})
        return Tracked(await self._write(turn, fact, old), new, room)

    async def decide(self, grounds: Grounds, room: Room, new: Decision) -> Tracked[Decision]:
        """A decision replaces the one on its topic, and ends every disagreement. A disagreement stands beside it."""
        turn, items = grounds.turn, await self.decisions(grounds.turn, [room])
        new = new.with_changes(**{name: _tidy(getattr(new, name)) for name in ("topic", "text", "why", "project")})
        matter = [item for item in items if item.room == room and plain(item.it.topic) == plain(new.topic)]
        standing = next((item for item in matter if item.it.state == "decided"), None)
        objections = [item for item in matter if item.it.state == "disagreement"]
        if matter:
            new = new.with_changes(topic=matter[0].it.topic, project=new.project or matter[0].it.project)
        if new.state == "disagreement":
            old = next((item for item in objections if item.fact.person == turn.person.id), None)
        else:
            old = standing or next(iter(objections), None)
            for item in objections:
                if item is not old:
                    await self.withdraw(grounds, item)
        if old and (old.it.state, plain(old.it.text)) == (new.state, plain(new.text)):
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
        return Tracked(await self._write(turn, _as_fact(grounds, room, claim, new.text, None), old), new, room)

    async def withdraw(self, grounds: Grounds, item: Tracked[Decision]) -> None:
        turn = grounds.turn
        await self.memory.tracked.end(turn.scope, item.fact, grounds.source, partial(self.announcer.publish, turn))

    async def _write(self, turn: Turn, fact: Fact, old: Tracked[Details] | None) -> Fact:
        publish = partial(self.announcer.publish, turn)
        change = await self.memory.tracked.write(turn.scope, fact, old.fact if old else None, publish)
        assert change.new
        return change.new

    async def _translator(self, user: UserContext, room: Room | None) -> Translator:
        return Translator(await room_language(self.memory, user, room) if room else user.person.language)


def scope_of(user: UserContext, rooms: Sequence[Room]) -> Scope:
    return replace(user.scope, member_of=tuple(room.id for room in rooms))


def tracked(facts: Sequence[Fact], kind: type[D], rooms: Sequence[Room]) -> list[Tracked[D]]:
    by_id = {room.id: room for room in rooms}
    return [
        Tracked(fact, it, next((by_id[id] for id in fact.rooms if id in by_id), None))
        for fact in facts
        if (it := kind.of(fact))
    ]


def _tidy(text: str) -> str:
    return shortened(text.encode(errors="replace").decode(), _LONGEST)


def _project(name: str) -> tuple[Entity, ...]:
    return (Entity(name=name, kind="project"),) if name else ()


def _as_fact(grounds: Grounds, room: Room | None, claim: Claim, words: str, carried_from: Fact | None) -> Fact:
    """Where the speaker did not say its `words`, it also rests on the message that did, and is erased with that."""
    turn, source, version = grounds.turn, grounds.source, new_id()
    if source and is_said_in(words, source.text):
        derived_from: Sequence[str] = ()
    elif carried_from:
        derived_from = (
            carried_from.derived_from or [one.entry for one in carried_from.sources] or [carried_from.version]
        )
    else:
        derived_from = [entry.id for entry in grounds.also if is_said_in(words, entry.text)][:1]
        derived_from = derived_from or [entry.id for entry in grounds.also]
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
