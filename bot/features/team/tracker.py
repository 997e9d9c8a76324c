"""Reads a stretch of a room's talk, with all its speakers, for commitments and decisions. It costs one model call."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate
from typing import Literal, TypeVar

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import Person, PersonRepository, Room, Scheduler, Turn
from bot.core.events import MessageLogged
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.language import language_note, room_language
from bot.features.team.models import ChangeSource, Commitment, Decision, Tracked, TrackRoom
from bot.features.team.rules import Outcome, due_from, handed_to, settled
from bot.features.team.service import TeamService
from bot.infra.i18n import Language, Markup, shortened
from bot.infra.jobs import Postpone
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Entry, ModelUnavailable, NotFound
from memory.memory import Memory
from memory.messages.retries import harmless_copy
from memory.text.normalization import fold, plain
from memory.text.periods import zone_of
from memory.text.terms import terms

T = TypeVar("T")
Item = TypeVar("Item", Commitment, Decision)

_LINES_A_CALL = 40
_CALLS_A_RUN = 25
_EARLIER = 12
_CHARACTERS_A_CALL = 16_000
_EARLIER_CHARACTERS = 1000
_LISTED = 80
_STILL_NEWS = timedelta(days=14)
_PAUSES_TO_WAIT = 15  # of KITH_LEARN_AFTER_SECONDS, so that a request and its answer are read together


class CommitmentNews(BaseModel):
    lines: list[int]
    item: int | None = None
    task: str = ""
    owner: str = ""
    due: str = ""
    state: Outcome = "open"
    project: str = ""


class DecisionNews(BaseModel):
    lines: list[int]
    action: Literal["decide", "disagree", "withdraw"]
    item: int | None = None
    topic: str = ""
    text: str = ""
    why: str = ""
    project: str = ""


class TeamNews(BaseModel):
    commitments: list[CommitmentNews] = []
    decisions: list[DecisionNews] = []


@dataclass(frozen=True)
class _Shown:
    """What the model's numbers refer to. They count from 1."""

    earlier: Sequence[Entry]
    new: Sequence[Entry]
    commitments: Sequence[Tracked[Commitment]]
    decisions: Sequence[Tracked[Decision]]
    members: Sequence[Person]


@dataclass
class TeamTracker:
    service: TeamService
    memory: Memory
    models: Models
    directory: PeopleDirectory
    people: PersonRepository
    scheduler: Scheduler

    async def track_soon(self, logged: MessageLogged) -> None:
        turn = logged.turn
        if turn.room and self.models.can.reason:
            at = turn.now + timedelta(seconds=_PAUSES_TO_WAIT * turn.settings.learn_after_seconds)
            await self.scheduler.schedule(turn.address, f"track:{turn.room.id}", TrackRoom(), at, never_later=True)

    async def run(self, turn: Turn, _: TrackRoom) -> None:
        if turn.room and self.models.can.reason and not await self._read_all(turn):
            raise Postpone(1)

    async def catch_up(self, turn: Turn, rooms: Sequence[Room]) -> Markup | None:
        """Before an answer. Returns a warning if some talk could not be read. Call it outside a transaction."""
        for room in rooms if self.models.can.reason else ():
            try:
                is_current = await self._read_all(turn.in_room(room), calls=2)
            except ModelUnavailable:
                is_current = False
            if not is_current:
                return turn.t("team.behind")
        return None

    async def _read_all(self, turn: Turn, calls: int = _CALLS_A_RUN) -> bool:
        """False if more is waiting. Raises `LearningStuck` if some talk cannot be read for now."""
        assert turn.room
        room, tracked, failure = turn.room, self.memory.tracked, None
        for _ in range(calls):
            if not (unread := _one_call(await tracked.unread(room.id, _LINES_A_CALL))):
                break
            if await self._read(turn, room, unread):
                continue
            if await self._ask(turn, room, _Shown([], [harmless_copy(unread[0])], [], [], [])) is None:
                raise await tracked.retries.note_failure(unread[0], set_aside=False)
            for entry in unread:  # a provider may refuse one line, which must not cost the others
                if not await self._read(turn, room, [entry], context=0):
                    failure = await tracked.retries.note_failure(entry, set_aside=True)
        if await tracked.unread(room.id, 1):
            return False
        await tracked.raise_if_set_aside(room.id, failure)
        return True

    async def _read(self, turn: Turn, room: Room, unread: Sequence[Entry], context: int = _EARLIER) -> bool:
        """False, with nothing marked as read, if the model gives no usable answer."""
        new = [entry for entry in unread if own_words(entry.text).strip()]
        commitments = await self.service.commitments(turn, [room], turn.now - _STILL_NEWS)
        shown = _Shown(
            await self.memory.log.before(turn.scope, unread[0].conversation, unread[0].at, context),
            new,
            _likeliest(sorted(commitments, key=lambda item: (item.details.is_pending, item.fact.valid_from)), new),
            _likeliest(await self.service.decisions(turn, [room]), new),
            await self.directory.members([room]),
        )
        if (news := await self._ask(turn, room, shown) if new else TeamNews()) is None:
            return False

        async def apply() -> None:
            if not await self.memory.tracked.mark_read(room.id, unread):
                return
            for promised in news.commitments:
                with suppress(NotFound):
                    if origin := await self._grounds(turn, promised.lines, shown):
                        await self._apply_commitment(origin, room, promised, shown)
            for decided in news.decisions:
                with suppress(NotFound):
                    if origin := await self._grounds(turn, decided.lines, shown):
                        await self._apply_decision(origin, room, decided, shown)

        await turn.work.commit(apply)
        return True

    async def _ask(self, turn: Turn, room: Room, shown: _Shown) -> TeamNews | None:
        asked = _situation(await room_language(self.memory, turn, room), shown)
        return await self.models.ask(
            prompt(__package__, "track"), asked, TeamNews, purpose="track", person=turn.person.id
        )

    async def _grounds(self, turn: Turn, numbers: Sequence[int], shown: _Shown) -> ChangeSource | None:
        """None unless a person has just said it."""
        lines = (_numbered([*shown.earlier, *shown.new], number) for number in sorted(set(numbers)))
        cited = [entry for entry in lines if entry and entry.role == "person"]
        speaker = await self.people.get(cited[-1].person) if cited and cited[-1] in shown.new else None
        return ChangeSource(turn.for_person(speaker), cited[-1], cited[:-1]) if speaker else None

    async def _apply_commitment(self, origin: ChangeSource, room: Room, news: CommitmentNews, shown: _Shown) -> None:
        turn, source = origin.turn, origin.source
        assert source
        named = await self.directory.find(turn, news.owner, [room]) if news.owner.strip() else []
        owner, name = (named[0].id, named[0].name) if len(named) == 1 else ("", news.owner.strip())
        if name and not owner and not any(fold(name) in fold(entry.text) for entry in (source, *origin.also)):
            return
        listed = _numbered(shown.commitments, news.item)
        old = next(
            (
                item
                for item in await self.service.commitments(turn, [room], turn.now - _STILL_NEWS)
                if (listed and item.fact.id == listed.fact.id)
                or (
                    not listed
                    and item.details.is_pending
                    and (plain(item.details.task), item.details.owner) == (plain(news.task), owner)
                )
            ),
            None,
        )
        if old is None and (news.item or not (news.task.strip() and name) or news.state in ("dropped", "refused")):
            return
        new = old.details if old else Commitment(task=news.task, state="proposed", owner=owner, owner_name=name)
        if not new.owner and fold(new.owner_name) == fold(turn.person.name):  # they have now spoken
            new = new.with_changes(owner=turn.person.id)
        new = settled(handed_to(new, owner, name) if name else new, news.state, origin.speakers)
        due = due_from(news.due, source.at, source.zone) if news.due else None
        changes = {"task": news.task.strip() or new.task, "due": due or new.due, "project": news.project or new.project}
        await self.service.save_commitment(origin, room, new.with_changes(**changes), old)

    async def _apply_decision(self, origin: ChangeSource, room: Room, news: DecisionNews, shown: _Shown) -> None:
        about = _numbered(shown.decisions, news.item)
        topic = about.details.topic if about else news.topic.strip()
        if news.action == "withdraw" and about:
            await self.service.withdraw(origin, about)
        elif news.action != "withdraw" and topic and news.text.strip():
            state: Literal["decided", "disagreement"] = "decided" if news.action == "decide" else "disagreement"
            new = Decision(topic=topic, text=news.text, state=state, why=news.why, project=news.project)
            await self.service.decide(origin, room, new)


def _one_call(unread: Sequence[Entry]) -> list[Entry]:
    """The first, and as many more as fit beside it."""
    sizes = accumulate(len(entry.text) for entry in unread)
    return [
        entry for entry, size in zip(unread, sizes, strict=True) if size <= _CHARACTERS_A_CALL or entry is unread[0]
    ]


def _likeliest(items: Sequence[Tracked[Item]], new: Sequence[Entry]) -> list[Tracked[Item]]:
    """Where there are too many to show: those that share the most terms with the talk, and then the last ones."""
    if len(items) <= _LISTED:
        return list(items)
    said = {term for entry in new for term in terms(f"{entry.speaker} {entry.text}")}
    ranked = sorted(range(len(items)), key=lambda place: len(said.intersection(terms(items[place].fact.text))))
    return [items[place] for place in sorted(ranked[-_LISTED:])]


def _numbered(items: Sequence[T], number: int | None) -> T | None:
    return items[number - 1] if number and 0 < number <= len(items) else None


def _situation(language: Language, shown: _Shown) -> str:
    def line(number: int, entry: Entry) -> str:
        length = _EARLIER_CHARACTERS if number <= len(shown.earlier) else None
        text = json.dumps(own_words(entry.text)[:length], ensure_ascii=False)
        speaker = shortened(entry.speaker, 40) if entry.role == "person" else "The assistant"
        return f"{number}. [{entry.at.astimezone(zone_of(entry.zone)):%a %Y-%m-%d %H:%M}] {speaker}: {text}"

    sections = {
        "COMMITMENTS": [f"{n}. {item.fact.text}" for n, item in enumerate(shown.commitments, 1)],
        "DECISIONS": [f"{n}. {item.fact.text}" for n, item in enumerate(shown.decisions, 1)],
        "EARLIER, already read": [line(n, entry) for n, entry in enumerate(shown.earlier, 1)],
        "NEW": [line(n, entry) for n, entry in enumerate(shown.new, len(shown.earlier) + 1)],
    }
    talk = fold(" ".join(f"{entry.speaker} {entry.text}" for entry in shown.new))
    members = sorted(shown.members, key=lambda member: fold(member.name) not in talk)
    names = ", ".join(shortened(member.name, 40) for member in members[:_LISTED])
    names += f", and {len(members) - _LISTED} more" if len(members) > _LISTED else ""
    head = f"Members: {names}. {language_note(language)}"
    return "\n\n".join([head, *("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)])
