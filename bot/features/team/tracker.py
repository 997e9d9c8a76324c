"""Asks each reading of a room's talk for commitments and decisions, and checks and stores the answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Final, Literal, TypeVar

from pydantic import BaseModel

from adapters.common.inbound import own_words
from bot.core import Person, PersonRepository, Room, Turn, say
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.language import language_note, room_language
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.team.models import ChangeSource, Commitment, Decision, Details, Tracked
from bot.features.team.rules import Outcome, apply_outcome, hand_over, is_same_pending_task, parse_due, with_unclear_due
from bot.features.team.service import TeamService
from bot.infra.i18n import Language, shortened
from bot.infra.models.reader.topics import ReadingTopic
from bot.infra.prompts import prompt
from memory import Entry, NotFound, Passage
from memory.memory import Memory
from memory.text.normalization import fold
from memory.text.terms import terms

T = TypeVar("T")
Item = TypeVar("Item", Commitment, Decision)

_LISTED = 80
_LISTED_OF_OTHER_ROOMS = 10
_LISTED_MEMBERS = 30
_RECENTLY_FINISHED = timedelta(days=14)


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

    passage: Passage
    room: Room
    commitments: Sequence[Tracked[Commitment]]
    decisions: Sequence[Tracked[Decision]]
    members: Sequence[Person]

    @property
    def items(self) -> list[Tracked[Details]]:
        return [*self.commitments, *self.decisions]

    @cached_property
    def _terms_from_elsewhere(self) -> set[str]:
        elsewhere = {term for item in self.items if item.room != self.room for term in terms(item.fact.text)}
        here = [
            *(f"{entry.at:%Y %B} {entry.speaker} {entry.text}" for entry in self.passage.lines),
            *(fact.text for fact in self.passage.known),
            *(item.fact.text for item in self.items if item.room == self.room),
            *(member.name for member in self.members),
        ]
        return elsewhere and elsewhere.difference(terms(" ".join(here)))

    def is_from_elsewhere(self, text: str) -> bool:
        """Whether a text of the model's has a word that it can only have read in another room's item.

        What a room stores outlasts a change of its readers, so it must hold nothing that a new reader may not know.
        """
        return not self._terms_from_elsewhere.isdisjoint(terms(text))

    def said_here(self, text: str, otherwise: str = "") -> str:
        return otherwise if self.is_from_elsewhere(text) else text


@dataclass
class TeamTracker:
    service: TeamService
    memory: Memory
    directory: PeopleDirectory
    people: PersonRepository
    visibility: VisibilityService
    announcer: FactAnnouncer

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        if (room := turn.room) is None:
            return None
        new, rooms = passage.messages, await self.visibility.rooms(turn)
        commitments = await self.service.commitments(turn, rooms, turn.now - _RECENTLY_FINISHED)
        commitments.sort(key=lambda item: (item.details.is_pending, item.fact.valid_from))
        view = _ModelView(
            passage,
            room,
            [] if passage.lines_only else _most_relevant(commitments, new, room),
            [] if passage.lines_only else _most_relevant(await self.service.decisions(turn, rooms), new, room),
            await self.directory.all_members([room]),
        )
        return ReadingTopic(
            prompt(__package__, "track"),
            TeamNews,
            _sections(await room_language(self.memory, turn, room), view),
            [item.fact.id for item in view.items],
            view.is_from_elsewhere,
            partial(self._apply, turn, view),
        )

    async def _apply(self, turn: Turn, view: _ModelView, news: TeamNews) -> None:
        turn = replace(turn, work=await turn.work.for_open_transaction())
        for promised in news.commitments:
            with suppress(NotFound):
                if origin := await self._change_source(turn, promised.lines, view):
                    await self._follow_up(origin.turn, await self._apply_commitment(origin, promised, view))
        for decided in news.decisions:
            with suppress(NotFound):
                if origin := await self._change_source(turn, decided.lines, view):
                    await self._follow_up(origin.turn, await self._apply_decision(origin, decided, view))
        await turn.work.flush()

    async def _follow_up(self, turn: Turn, result: Tracked[Details] | Denial | None) -> None:
        """Offers, in private, to tell another room. Nobody is told that their overheard words have changed nothing."""
        if isinstance(result, Tracked):
            await self.announcer.offer(turn, result.offers, overheard=True)
        elif result and result.reason == "elsewhere":
            say(private := turn.in_private_chat(), denied(private, result))

    async def _change_source(self, turn: Turn, numbers: Sequence[int], view: _ModelView) -> ChangeSource | None:
        """Returns who said the cited lines, or None unless the last is a person's new message."""
        lines = (_numbered(view.passage.lines, number) for number in sorted(set(numbers)))
        cited = [entry for entry in lines if entry and entry.role == "person"]
        is_new = cited and cited[-1] in view.passage.messages and own_words(cited[-1].text).strip()
        speaker = await self.people.get(cited[-1].person) if is_new else None
        return ChangeSource(turn.for_person(speaker), cited[-1], cited[:-1]) if speaker else None

    async def _apply_commitment(
        self, origin: ChangeSource, news: CommitmentNews, view: _ModelView
    ) -> Tracked[Commitment] | Denial | None:
        turn, source, room = origin.turn, origin.source, view.room
        assert source
        listed = _numbered(view.commitments, news.item)
        if listed and listed.room and listed.room != room:
            room = listed.room
        else:
            news = news.model_copy(
                update={"task": view.said_here(news.task, _said(origin)), "project": view.said_here(news.project)}
            )
        people = await self.directory.find(turn, news.owner, [room]) if news.owner.strip() else []
        owner, name = (people[0].id, people[0].name) if len(people) == 1 else ("", news.owner.strip())
        if name and not owner and not any(fold(name) in fold(entry.text) for entry in (source, *origin.context)):
            return None
        due = parse_due(news.due, source.at, source.zone) if news.due else None
        if news.task.strip() and not (listed or due) and fold(news.due) in fold(_said(origin)):
            news = news.model_copy(update={"task": with_unclear_due(news.task.strip(), news.due.strip())})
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
        changes = {"task": news.task.strip() or new.task, "due": due or new.due, "project": news.project or new.project}
        return await self.service.save_commitment(origin, room, new.with_changes(**changes), old)

    async def _apply_decision(
        self, origin: ChangeSource, news: DecisionNews, view: _ModelView
    ) -> Tracked[Decision] | Denial | None:
        listed, room = _numbered(view.decisions, news.item), view.room
        topic = listed.details.topic if listed else news.topic.strip()
        if news.action == "withdraw" and listed:
            return await self.service.withdraw(origin, listed)
        if news.action != "withdraw" and topic and news.text.strip():
            state: Final = "decided" if news.action == "decide" else "disagreement"
            new = Decision(topic=topic, text=news.text, state=state, why=news.why, project=news.project)
            elsewhere = listed if listed and listed.room not in (None, room) else None
            if elsewhere and elsewhere.room and await self.visibility.may_use(elsewhere.room, room):
                return await self.service.decide(origin, elsewhere.room, new)
            said_here = view.said_here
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


def _sections(language: Language, view: _ModelView) -> dict[str, list[str]]:
    def item_line(number: int, item: Tracked[Details]) -> str:
        is_elsewhere = item.room and item.room != view.room
        where = f" [of another room, {shortened(item.room.title, 40)}]" if item.room and is_elsewhere else ""
        return f"{number}. {item.fact.text}{where}"

    talk = fold(" ".join(f"{entry.speaker} {entry.text}" for entry in view.passage.messages))
    members = sorted(view.members, key=lambda member: fold(member.name) not in talk)
    names = ", ".join(shortened(member.name, 40) for member in members[:_LISTED_MEMBERS])
    names += f", and {len(members) - _LISTED_MEMBERS} more" if len(members) > _LISTED_MEMBERS else ""
    return {
        "ROOM": [f"Members: {names}. {language_note(language)}"],
        "COMMITMENTS": [item_line(n, item) for n, item in enumerate(view.commitments, 1)],
        "DECISIONS": [item_line(n, item) for n, item in enumerate(view.decisions, 1)],
    }
