"""Reads a stretch of a room's talk, with all its speakers, for commitments and decisions. It costs one model call."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import accumulate
from typing import Final, Literal, TypeVar

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import Person, PersonRepository, Room, Scheduler, Turn, say
from bot.core.events import MessageLogged
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.language import language_note, room_language
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.team.models import ChangeSource, Commitment, Decision, Details, Tracked, TrackRoom
from bot.features.team.rules import Outcome, apply_outcome, hand_over, is_same_pending_task, parse_due
from bot.features.team.service import TeamService
from bot.infra.i18n import Language, Markup, shortened
from bot.infra.jobs import Postpone
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Entry, ModelUnavailable, NotFound
from memory.memory import Memory
from memory.messages.retries import harmless_copy
from memory.text.normalization import fold
from memory.text.periods import zone_of
from memory.text.terms import terms

T = TypeVar("T")
Item = TypeVar("Item", Commitment, Decision)

_LINES_A_CALL = 40
_CALLS_A_RUN = 25
_EARLIER_LINES = 12
_CHARACTERS_A_CALL = 16_000
_EARLIER_CHARACTERS = 1000
_LISTED = 80
_LISTED_OF_OTHER_ROOMS = 10
_RECENTLY_FINISHED = timedelta(days=14)
_PAUSES_TO_WAIT = 15  # The unit is KITH_LEARN_AFTER_SECONDS. The wait lets a request and its answer be read together.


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
class _ModelView:
    """The lists that the model is shown. The numbers in its answer refer to them, counting from 1."""

    earlier: Sequence[Entry]
    new: Sequence[Entry]
    commitments: Sequence[Tracked[Commitment]]
    decisions: Sequence[Tracked[Decision]]
    members: Sequence[Person]

    def without_words_from_elsewhere(self, room: Room, text: str, otherwise: str = "") -> str:
        """Returns a text of the model's, unless it has a word that it can only have read in another room's item.

        What a room stores outlasts a change of its readers, so it must hold nothing that a new reader may not know.
        """
        items: list[Tracked[Details]] = [*self.commitments, *self.decisions]
        elsewhere = {term for item in items if item.room != room for term in terms(item.fact.text)}
        here = [
            *(f"{entry.speaker} {entry.text}" for entry in (*self.earlier, *self.new)),
            *(item.fact.text for item in items if item.room == room),
            *(member.name for member in self.members),
        ]
        return otherwise if elsewhere.intersection(terms(text)).difference(terms(" ".join(here))) else text


@dataclass
class TeamTracker:
    service: TeamService
    memory: Memory
    models: Models
    directory: PeopleDirectory
    people: PersonRepository
    scheduler: Scheduler
    visibility: VisibilityService
    announcer: FactAnnouncer

    async def track_soon(self, logged: MessageLogged) -> None:
        turn = logged.turn
        if turn.room and self.models.can.reason:
            at = turn.now + timedelta(seconds=_PAUSES_TO_WAIT * turn.settings.learn_after_seconds)
            await self.scheduler.schedule(turn.address, f"track:{turn.room.id}", TrackRoom(), at, never_later=True)

    async def run(self, turn: Turn, _: TrackRoom) -> None:
        if turn.room and self.models.can.reason and not await self._read_all(turn):
            raise Postpone(1)

    async def catch_up(self, turn: Turn, rooms: Sequence[Room]) -> Markup | None:
        """Reads the rooms' unread talk, and returns a warning if some is left. Call it outside a transaction."""
        for room in rooms if self.models.can.reason else ():
            try:
                is_current = await self._read_all(turn.in_room(room), calls=2)
            except ModelUnavailable:
                is_current = False
            if not is_current:
                return turn.t("team.behind")
        return None

    async def _read_all(self, turn: Turn, calls: int = _CALLS_A_RUN) -> bool:
        """Returns False if more talk is waiting. Raises `LearningStuck` if some cannot be read for now."""
        assert turn.room
        room, tracked, failure = turn.room, self.memory.tracked, None
        for _ in range(calls):
            if not (unread := _next_batch(await tracked.unread(room.id, _LINES_A_CALL))):
                break
            if await self._read(turn, room, unread):
                continue
            if await self._ask(turn, room, _ModelView([], [harmless_copy(unread[0])], [], [], [])) is None:
                raise await tracked.retries.note_failure(unread[0], set_aside=False)
            for entry in unread:  # A provider may refuse one line, which must not cost the others.
                if not await self._read(turn, room, [entry], context=0):
                    failure = await tracked.retries.note_failure(entry, set_aside=True)
        if await tracked.unread(room.id, 1):
            return False
        await tracked.raise_if_set_aside(room.id, failure)
        return True

    async def _read(self, turn: Turn, room: Room, unread: Sequence[Entry], context: int = _EARLIER_LINES) -> bool:
        """Returns False, and marks nothing as read, if the model gives no usable answer."""
        new = [entry for entry in unread if own_words(entry.text).strip()]
        rooms = await self.visibility.rooms(turn)
        commitments = await self.service.commitments(turn, rooms, turn.now - _RECENTLY_FINISHED)
        view = _ModelView(
            await self.memory.log.before(turn.scope, unread[0].conversation, unread[0].at, context),
            new,
            _most_relevant(
                sorted(commitments, key=lambda item: (item.details.is_pending, item.fact.valid_from)), new, room
            ),
            _most_relevant(await self.service.decisions(turn, rooms), new, room),
            await self.directory.all_members([room]),
        )
        if (news := await self._ask(turn, room, view) if new else TeamNews()) is None:
            return False

        async def apply() -> None:
            if not await self.memory.tracked.mark_read(room.id, unread):
                return
            for promised in news.commitments:
                with suppress(NotFound):
                    if origin := await self._change_source(turn, promised.lines, view):
                        await self._follow_up(origin.turn, await self._apply_commitment(origin, room, promised, view))
            for decided in news.decisions:
                with suppress(NotFound):
                    if origin := await self._change_source(turn, decided.lines, view):
                        await self._follow_up(origin.turn, await self._apply_decision(origin, room, decided, view))

        await turn.work.commit(apply)
        return True

    async def _follow_up(self, turn: Turn, result: Tracked[Details] | Denial | None) -> None:
        """Offers, in private, to tell another room. Nobody is told that their overheard words have changed nothing."""
        if isinstance(result, Tracked):
            await self.announcer.offer(turn, result.offers, overheard=True)
        elif result and result.reason == "elsewhere":
            say(private := turn.in_private_chat(), denied(private, result))

    async def _ask(self, turn: Turn, room: Room, view: _ModelView) -> TeamNews | None:
        request = _request_text(await room_language(self.memory, turn, room), view, room)
        return await self.models.ask(
            prompt(__package__, "track"), request, TeamNews, purpose="track", person=turn.person.id
        )

    async def _change_source(self, turn: Turn, numbers: Sequence[int], view: _ModelView) -> ChangeSource | None:
        """Returns who said the cited lines, or None unless the last is a person's new message."""
        lines = (_numbered([*view.earlier, *view.new], number) for number in sorted(set(numbers)))
        cited = [entry for entry in lines if entry and entry.role == "person"]
        speaker = await self.people.get(cited[-1].person) if cited and cited[-1] in view.new else None
        return ChangeSource(turn.for_person(speaker), cited[-1], cited[:-1]) if speaker else None

    async def _apply_commitment(
        self, origin: ChangeSource, room: Room, news: CommitmentNews, view: _ModelView
    ) -> Tracked[Commitment] | Denial | None:
        turn, source = origin.turn, origin.source
        assert source
        listed = _numbered(view.commitments, news.item)
        if listed and listed.room and listed.room != room:
            room = listed.room
        else:
            said_here = partial(view.without_words_from_elsewhere, room)
            news = news.model_copy(
                update={"task": said_here(news.task, _said(origin)), "project": said_here(news.project)}
            )
        people = await self.directory.find(turn, news.owner, [room]) if news.owner.strip() else []
        owner, name = (people[0].id, people[0].name) if len(people) == 1 else ("", news.owner.strip())
        if name and not owner and not any(fold(name) in fold(entry.text) for entry in (source, *origin.context)):
            return None
        items = await self.service.commitments(turn, [room], turn.now - _RECENTLY_FINISHED)
        if listed:
            old = next((item for item in items if item.fact.id == listed.fact.id), None)
        else:
            old = next((item for item in items if is_same_pending_task(item.details, news.task, owner)), None)
        if old is None and (news.item or not (news.task.strip() and name) or news.state in ("dropped", "refused")):
            return None
        new = old.details if old else Commitment(task=news.task, state="proposed", owner=owner, owner_name=name)
        if not new.owner and fold(new.owner_name) == fold(turn.person.name):  # The owner has now spoken.
            new = new.with_changes(owner=turn.person.id)
        new = apply_outcome(hand_over(new, owner, name) if name else new, news.state, origin.speakers)
        due = parse_due(news.due, source.at, source.zone) if news.due else None
        changes = {"task": news.task.strip() or new.task, "due": due or new.due, "project": news.project or new.project}
        return await self.service.save_commitment(origin, room, new.with_changes(**changes), old)

    async def _apply_decision(
        self, origin: ChangeSource, room: Room, news: DecisionNews, view: _ModelView
    ) -> Tracked[Decision] | Denial | None:
        listed = _numbered(view.decisions, news.item)
        topic = listed.details.topic if listed else news.topic.strip()
        if news.action == "withdraw" and listed:
            return await self.service.withdraw(origin, listed)
        if news.action != "withdraw" and topic and news.text.strip():
            state: Final = "decided" if news.action == "decide" else "disagreement"
            new = Decision(topic=topic, text=news.text, state=state, why=news.why, project=news.project)
            elsewhere = listed if listed and listed.room not in (None, room) else None
            if elsewhere and elsewhere.room and await self.visibility.may_use(elsewhere.room, room):
                return await self.service.decide(origin, elsewhere.room, new)
            said_here = partial(view.without_words_from_elsewhere, room)
            new = new.with_changes(
                topic=" ".join(filter(said_here, topic.split())) or _said(origin),
                text=said_here(new.text, _said(origin)),
                why=said_here(new.why),
                project=said_here(new.project),
            )
            return await self.service.decide(origin, room, new, elsewhere)
        return None


def _said(origin: ChangeSource) -> str:
    """Returns the people's own words in the lines that a change rests on."""
    return " ".join(own_words(entry.text) for entry in (*origin.context, origin.source) if entry)


def _next_batch(unread: Sequence[Entry]) -> list[Entry]:
    """Returns the first entry, and as many more as fit into one model call with it."""
    sizes = accumulate(len(entry.text) for entry in unread)
    return [
        entry for entry, size in zip(unread, sizes, strict=True) if size <= _CHARACTERS_A_CALL or entry is unread[0]
    ]


def _most_relevant(items: Sequence[Tracked[Item]], new: Sequence[Entry], room: Room) -> list[Tracked[Item]]:
    """Returns as many of the room's items as can be shown, and then a few of other rooms.

    It prefers those that share most terms with the talk, and then the last.
    """

    def best(some: Sequence[Tracked[Item]], count: int) -> list[Tracked[Item]]:
        if len(some) <= count:
            return list(some)
        talk_terms = {term for entry in new for term in terms(f"{entry.speaker} {entry.text}")}
        ranked = sorted(range(len(some)), key=lambda index: len(talk_terms.intersection(terms(some[index].fact.text))))
        return [some[index] for index in sorted(ranked[-count:])]

    own, others = [item for item in items if item.room == room], [item for item in items if item.room != room]
    return best(own, _LISTED) + best(others, _LISTED_OF_OTHER_ROOMS)


def _numbered(items: Sequence[T], number: int | None) -> T | None:
    return items[number - 1] if number and 0 < number <= len(items) else None


def _request_text(language: Language, view: _ModelView, room: Room) -> str:
    def item_line(number: int, item: Tracked[Details]) -> str:
        where = f" [of another room, {shortened(item.room.title, 40)}]" if item.room and item.room != room else ""
        return f"{number}. {item.fact.text}{where}"

    def line(number: int, entry: Entry) -> str:
        length = _EARLIER_CHARACTERS if number <= len(view.earlier) else None
        text = json.dumps(own_words(entry.text)[:length], ensure_ascii=False)
        speaker = shortened(entry.speaker, 40) if entry.role == "person" else "The assistant"
        return f"{number}. [{entry.at.astimezone(zone_of(entry.zone)):%a %Y-%m-%d %H:%M}] {speaker}: {text}"

    sections = {
        "COMMITMENTS": [item_line(n, item) for n, item in enumerate(view.commitments, 1)],
        "DECISIONS": [item_line(n, item) for n, item in enumerate(view.decisions, 1)],
        "EARLIER, already read": [line(n, entry) for n, entry in enumerate(view.earlier, 1)],
        "NEW": [line(n, entry) for n, entry in enumerate(view.new, len(view.earlier) + 1)],
    }
    talk = fold(" ".join(f"{entry.speaker} {entry.text}" for entry in view.new))
    members = sorted(view.members, key=lambda member: fold(member.name) not in talk)
    names = ", ".join(shortened(member.name, 40) for member in members[:_LISTED])
    names += f", and {len(members) - _LISTED} more" if len(members) > _LISTED else ""
    head = f"Members: {names}. {language_note(language)}"
    return "\n\n".join([head, *("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)])
