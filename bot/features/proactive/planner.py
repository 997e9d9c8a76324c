"""Turns a change in memory into a planned nudge. A model has the idea, and code checks its evidence."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from pydantic import BaseModel, Field

from bot.core import Scheduler, Turn, UserContext
from bot.core.events import DocumentChanged, FactChanged
from bot.core.ports import Reminders
from bot.core.services.people.language import language_note, room_language
from bot.core.services.prompts import PromptService
from bot.features.proactive.models import ConsiderNews, Evidence, Nudge, NudgeKind, Suggestion
from bot.features.proactive.policy import is_repeat
from bot.features.proactive.repository import NudgeRepository
from bot.infra.i18n import shortened
from bot.infra.jobs import Postpone, Queue
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Change, Entry, Fact, NotFound
from memory.memory import Memory
from memory.types import TRACKED

_MAX_IDEAS = 2
_MAX_NEWS = 10
_SECTION_SIZE = 8
_RECENT_TALK = 4
_SECONDS_FOR_MORE_NEWS = 5  # The other facts of one reading are stored within this time.
_STALE = timedelta(days=3)  # A fact this old comes from an import or a backlog, and is no news.


class Idea(Suggestion):
    kind: NudgeKind
    topic: str = Field(description="Two to five words")
    evidence: list[int]
    at: str = Field("", description="When to say it: local time, YYYY-MM-DD HH:MM. Empty for now")


class Ideas(BaseModel):
    closed: list[int] = []
    ideas: list[Idea] = []


def local_time(text: str, now: datetime) -> datetime | None:
    """Returns the time that a model wrote, if it is valid and still to come."""
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(text if ":" in text else f"{text} 09:00")
        at = at.astimezone(now.tzinfo) if at.tzinfo else at.replace(tzinfo=now.tzinfo)
        return at if at > now else None
    return None


@dataclass
class NudgePlanner:
    nudges: NudgeRepository
    reminders: Reminders
    memory: Memory
    models: Models
    prompts: PromptService
    scheduler: Scheduler
    queue: Queue

    async def on_fact_changed(self, changed: FactChanged) -> None:
        turn, change = changed.turn, changed.change
        if change.old and change.kind in ("replaced", "retracted"):
            for nudge in await self.nudges.open_about(change.old):
                if change.reaches(nudge.person, nudge.room):
                    await self.nudges.move_to(nudge, "withdrawn")
        fact = change.new or change.old
        if fact is None or change.kind not in ("added", "refined", "replaced") or turn.now - fact.said_at >= _STALE:
            return
        if _is_news(change, fact):
            # The job reads the fact again, since it may have changed by then.
            await self._consider_later(turn, Evidence(id=fact.id, text="", version=fact.version))

    async def on_document_changed(self, changed: DocumentChanged) -> None:
        await self._consider_later(changed.turn, Evidence(id=changed.document, text=changed.news))

    async def _consider_later(self, user: UserContext, news: Evidence) -> None:
        if self.models.can.reason and user.settings.daily_nudges and not user.person.is_silent:
            lane = f"notice:{user.person.id}:{user.scope.space}"
            await self.scheduler.enqueue(user.address, lane, ConsiderNews(news=news, derived_from=[news.id]))

    async def consider(self, turn: Turn, first: ConsiderNews) -> None:
        """The news that waits behind this job is considered with it, in one model call."""
        if turn.settings.learn_after_seconds != 0 and not turn.work.job.postponed:
            raise Postpone(_SECONDS_FOR_MORE_NEWS)
        followers = await self.queue.behind(turn.work.job, _MAX_NEWS)
        news = await self._reload_news(turn, [first.news, *(ConsiderNews(**job.payload).news for job in followers)])
        facts = {fact.id: fact for fact in await self.memory.facts.list(turn.scope, everyone=True)}
        in_this_place = [nudge for nudge in await self.nudges.latest(turn.person.id) if nudge.room == turn.scope.room]
        earlier = in_this_place[: 2 * _SECTION_SIZE]
        talk = await self.memory.log.recent(turn.scope, turn.conversation, _RECENT_TALK)
        sources = [source.entry for item in news if item.id in facts for source in facts[item.id].sources[-1:]]
        said = await self.memory.log.of_ids(turn.scope, sources) or talk
        is_overheard = turn.room is not None and not any(entry.addressed for entry in said if entry.role == "person")
        # Kith speaks of what it only overheard if that endangers a promise. A document may endanger one of its own.
        may_speak = not is_overheard or any(map(_is_promise, facts.values())) or not all(item.version for item in news)
        known = [*news, *await self._related(turn, news, facts)] if may_speak else []
        answer = None
        if news and (not is_overheard or len(known) > 1):
            answer = await self.models.ask(
                await self.prompts.in_character(turn, prompt(__package__, "notice")),
                await self._describe_situation(turn, known, len(news), earlier, talk, is_overheard=is_overheard),
                Ideas,
                purpose="notice",
                person=turn.person.id,
                room=turn.scope.room,
            )

        async def apply() -> None:
            await self.queue.absorb(turn.work.job, followers)
            for index in answer.closed if answer else ():
                if 0 <= index < len(earlier) and (nudge := await self.nudges.get(turn.person.id, earlier[index].id)):
                    await self.nudges.move_to(nudge, "withdrawn" if nudge.is_open else nudge.state)
            shown = [item.id for items in (known, earlier, talk) for item in items]
            for idea in answer.ideas[:_MAX_IDEAS] if answer else ():
                if idea.kind == "proposal" or not is_overheard:
                    await self._plan(turn, idea, known, shown)

        await turn.work.commit_and_finish(apply)

    async def _plan(self, turn: Turn, idea: Idea, known: Sequence[Evidence], shown: list[str]) -> None:
        at = local_time(idea.at, turn.now) if idea.at else turn.now
        if not idea.evidence or not all(0 <= index < len(known) for index in idea.evidence):
            return
        if at is None and idea.kind == "check_in":
            return
        evidence = [known[index] for index in sorted(set(idea.evidence))]
        nudge = Nudge(
            person=turn.person.id,
            kind=idea.kind,
            topic=idea.topic,
            suggestion=Suggestion.model_validate(idea.model_dump()),
            evidence=evidence,
            room=turn.scope.room,
            due_at=at or turn.now,
            derived_from=[item.id for item in evidence],
            shown=shown,
        )
        if not is_repeat(nudge, await self.nudges.latest(turn.person.id)):
            await self.nudges.plan(turn.address, nudge, nudge.due_at)

    async def _reload_news(self, turn: Turn, stored: Sequence[Evidence]) -> list[Evidence]:
        news = {}
        for item in stored:
            with suppress(NotFound):
                if item.version:
                    # If the version that holds is someone else's, this place may see only the one that it replaced.
                    fact = await self.memory.facts.get(turn.scope, item.id)
                    if fact.status not in ("replaced", "retracted"):
                        news[item.id] = _evidence(turn, fact)
                elif await self.memory.documents.get(turn.scope, item.id):
                    news[item.id] = item
        return list(news.values())

    async def _related(self, turn: Turn, news: Sequence[Evidence], facts: Mapping[str, Fact]) -> list[Evidence]:
        """Returns similar memories, coming events and preferences, since an idea often joins dissimilar facts."""
        memory, found = self.memory, {}
        for evidence in news:
            for item in await memory.recall(turn.scope, evidence.text[:500], "fast", _SECTION_SIZE, zone=turn.zone):
                if item.id in facts:
                    found[item.id] = _evidence(turn, facts[item.id])
                elif item.kind == "passage":
                    found[item.id] = Evidence(id=item.id, text=shortened(item.text, 500))
        preferences = [fact for fact in facts.values() if fact.kind == "preference"]
        for fact in (*(await memory.facts.upcoming(turn.scope))[:_SECTION_SIZE], *preferences[-_SECTION_SIZE:]):
            found[fact.id] = _evidence(turn, fact)
        safety = {fact.id: _evidence(turn, fact) for fact in facts.values() if fact.kind == "safety"}
        promised = list(filter(_is_promise, facts.values()))
        promises = {fact.id: _evidence(turn, fact) for fact in promised[-3 * _SECTION_SIZE :]}
        related = dict(islice(found.items(), 3 * _SECTION_SIZE)) | promises | safety
        return [evidence for id, evidence in related.items() if all(id != new.id for new in news)]

    async def _describe_situation(
        self,
        turn: Turn,
        known: Sequence[Evidence],
        new: int,
        earlier: Sequence[Nudge],
        talk: Sequence[Entry],
        *,
        is_overheard: bool,
    ) -> str:
        reminders = [each for each in await self.reminders.visible_to(turn) if each.due_at][:_SECTION_SIZE]
        place = "a room that others read" if turn.room else "a private chat"
        sections = {
            "Known": [f"{index}. {'NEW: ' * (index < new)}{each.text}" for index, each in enumerate(known)],
            "Reminders already set": [f"- {each.due_at:%Y-%m-%d}: {shortened(each.text, 100)}" for each in reminders],
            "Open matters, numbered for `closed`": [
                f"{n}. {each.topic}" for n, each in enumerate(earlier) if each.is_open
            ],
            "Raised before, and over": [f"- {each.topic} ({each.state})" for each in earlier if not each.is_open],
            "The latest talk. Don't offer what Kith has just done": [
                f"{entry.speaker or 'Kith'}: {shortened(entry.text, 300)}" for entry in talk
            ],
        }
        head = f"Now: {turn.now:%A %Y-%m-%d %H:%M}. The person is {turn.person.name}, in {place}."
        if turn.room:
            head += " " + language_note(await room_language(self.memory, turn, turn.room))
        if is_overheard:
            head += " Kith only overheard this, so speak only with a proposal, where the news endangers a promise."
        return "\n\n".join([head, *("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)])


def _is_promise(fact: Fact) -> bool:
    return fact.details.get("state") in ("open", "proposed")


def _is_news(change: Change, fact: Fact) -> bool:
    """Returns whether a change may call for a nudge. A commitment does only if it was moved or dropped."""
    if fact.kind == "commitment":
        has_moved = change.old is not None and change.old.details.get("due") != fact.details.get("due")
        return has_moved or fact.details.get("state") == "dropped"
    if fact.kind == "decision":
        return fact.details.get("state") == "decided"
    return not (change.kind == "added" and (change.is_routine or fact.kind in ("style", "preference")))


def _evidence(user: UserContext, fact: Fact) -> Evidence:
    # With no time of day it may be only a month or a year, and then its own words are more exact.
    at = fact.event_at.astimezone(user.now.tzinfo) if fact.event_at and not fact.all_day else None
    when = f" ({at:%a %Y-%m-%d %H:%M})" if at else ""
    is_anothers = fact.speaker and fact.person != user.person.id and fact.kind not in TRACKED
    claim = f" ({user.t('memory.by_member')})" if fact.claimed_in else ""
    who = f"{fact.speaker}{claim}: " if is_anothers else ""
    return Evidence(id=fact.id, text=f"{who}{shortened(fact.text, 300)}{when}", version=fact.version)
