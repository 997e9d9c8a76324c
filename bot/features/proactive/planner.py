"""From a change in memory to a planned nudge. A model has the idea; code checks what it rests on."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import BaseModel, Field

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.plugin import Arguments, Feature
from bot.core.turn import Turn, errand
from bot.features.proactive.models import NUDGES, Evidence, Kind, Nudge, Nudges, Suggestion
from bot.features.proactive.policy import Manners, is_repeat
from bot.features.reminders.repository import Book
from bot.infra.i18n import shortened
from bot.infra.jobs import pools
from bot.infra.models import Tier
from bot.infra.prompts import prompt
from memory import Change, Entry, Fact, NotFound

_MOST_IDEAS = 2
_MOST_NEWS = 10
_SHOWN = 8
_RECENT_TALK = 4
_STALE = timedelta(days=3)  # an import or a backlog is no news


class Idea(Suggestion):
    kind: Kind
    topic: str = Field(description="Two to five words")
    evidence: list[int]
    at: str = Field("", description="When to say it: local time, YYYY-MM-DD HH:MM. Empty for now")


class Ideas(BaseModel):
    closed: list[int] = []
    ideas: list[Idea] = []


def local_time(text: str, now: datetime) -> datetime | None:
    """A model's time, if it is one and is still to come."""
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(text if ":" in text else f"{text} 09:00")
        at = at.astimezone(now.tzinfo) if at.tzinfo else at.replace(tzinfo=now.tzinfo)
        return at if at > now else None
    return None


async def notice(turn: Turn, news: Evidence) -> None:
    """Have Kith think over news of a fact or a document, in the turn's audience."""
    core = turn.core
    if core.models.background_tier is Tier.FULL and core.settings.daily_nudges and not Manners.of(turn).silent:
        text = "" if news.version else news.text  # a fact is read afresh, in case it has been erased by then
        payload = {"for": turn.address.model_dump(), "news": news.model_dump() | {"text": text}}
        lane = f"notice:{turn.person.id}:{turn.scope.space}"
        await core.queue.push(lane, "notice", payload, pool=pools.BACKGROUND, person=turn.person.id)


class Noticing:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._nudges = Nudges(core.store)

    def feature(self) -> Feature:
        jobs = {"notice": errand(self._core, self._think, atomic=False)}
        return Feature(jobs=jobs, on_change=self._on_change, owned=[NUDGES])

    async def _on_change(self, turn: Turn, change: Change) -> None:
        if change.old and change.kind in ("replaced", "retracted"):
            for nudge in await self._nudges.find({"rests_on": change.old.id, "state": {"$in": ["planned", "sent"]}}):
                await self._withdraw(nudge)
        fact = change.new or change.old
        routine = fact is None or (change.kind == "added" and fact.kind in ("style", "preference"))
        if (
            fact
            and not routine
            and change.kind in ("added", "refined", "replaced")
            and turn.now - fact.said_at < _STALE
        ):
            await notice(turn, Evidence(id=fact.id, text=fact.text, version=fact.version))

    async def _withdraw(self, nudge: Nudge) -> None:
        nudge.state = "withdrawn"
        await self._nudges.keep(nudge)

    async def _think(self, turn: Turn, payload: Arguments) -> None:
        followers = await self._core.queue.behind(turn.run.job, _MOST_NEWS)
        news = await self._current(turn, [payload["news"], *(job.payload["news"] for job in followers)])
        known = [*news, *await self._related(turn, news)]
        raised = [nudge for nudge in await self._nudges.of(turn.person.id) if nudge.room == turn.scope.room][
            : 2 * _SHOWN
        ]
        talk = await self._core.memory.log.recent(turn.scope, turn.conversation, _RECENT_TALK)
        answer = None
        if news:
            answer = await self._core.models.ask(
                await turn.in_character(prompt(__package__, "notice")),
                await self._situation(turn, known, len(news), raised, talk),
                Ideas,
                purpose="notice",
                person=turn.person.id,
            )

        async def apply() -> None:
            await self._core.queue.absorb(turn.run.job, followers)
            for index in answer.closed if answer else ():
                if 0 <= index < len(raised) and (nudge := await self._nudges.get(turn.person.id, raised[index].id)):
                    await (self._withdraw(nudge) if nudge.is_open else self._nudges.keep(nudge))
            shown = [each.model_dump() for each in known if each.version or each in news]
            # Something may have been erased while the model thought.
            if answer and answer.ideas and len(await self._current(turn, shown)) == len(shown):
                for idea in answer.ideas[:_MOST_IDEAS]:
                    await self._plan(turn, idea, known, talk)

        await turn.finish(apply)

    async def _plan(self, turn: Turn, idea: Idea, known: Sequence[Evidence], talk: Sequence[Entry]) -> None:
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
            rests_on=[*(each.id for each in evidence), *(entry.id for entry in talk)],
        )
        if not is_repeat(nudge, await self._nudges.of(turn.person.id)):
            await self._nudges.plan(turn, nudge, nudge.due_at)

    async def _current(self, turn: Turn, stored: list[Arguments]) -> list[Evidence]:
        news = {}
        for each in map(Evidence.model_validate, stored):
            with suppress(NotFound):
                if each.version:
                    news[each.id] = _evidence(turn, await self._core.memory.facts.get(turn.scope, each.id))
                elif await self._core.memory.documents.get(turn.scope, each.id):
                    news[each.id] = each
        return list(news.values())

    async def _related(self, turn: Turn, news: Sequence[Evidence]) -> list[Evidence]:
        """What is like the news, what is coming up, and what they care for: an idea joins things that look unalike."""
        memory, found = self._core.memory, {}
        facts = {fact.id: fact for fact in await memory.facts.list(turn.scope, everyone=True)}
        for each in news:
            for item in await memory.recall(turn.scope, each.text[:500], "fast", _SHOWN, zone=turn.zone):
                if item.id in facts:
                    found[item.id] = _evidence(turn, facts[item.id])
                elif item.kind == "passage":
                    found[item.id] = Evidence(id=item.id, text=shortened(item.text, 500))
        tastes = [fact for fact in facts.values() if fact.kind in ("preference", "safety")]
        for fact in (*(await memory.facts.upcoming(turn.scope))[:_SHOWN], *tastes[-_SHOWN:]):
            found[fact.id] = _evidence(turn, fact)
        return [each for id, each in found.items() if all(id != new.id for new in news)][: 3 * _SHOWN]

    async def _situation(
        self, turn: Turn, known: Sequence[Evidence], new: int, raised: Sequence[Nudge], talk: Sequence[Entry]
    ) -> str:
        reminders = [each for each in await Book(self._core).visible_to(turn) if each.due_at][:_SHOWN]
        place = "a room that others read" if turn.room else "a private chat"
        sections = {
            "Known": [f"{index}. {'NEW: ' * (index < new)}{each.text}" for index, each in enumerate(known)],
            "Reminders already set": [f"- {each.due_at:%Y-%m-%d}: {shortened(each.text, 100)}" for each in reminders],
            "Open matters, numbered for `closed`": [
                f"{n}. {each.topic}" for n, each in enumerate(raised) if each.is_open
            ],
            "Raised before, and over": [f"- {each.topic} ({each.state})" for each in raised if not each.is_open],
            "The latest talk. Don't offer what Kith has just done": [
                f"{entry.speaker or 'Kith'}: {shortened(entry.text, 300)}" for entry in talk
            ],
        }
        head = f"Now: {turn.now:%A %Y-%m-%d %H:%M}. The person is {turn.person.name}, in {place}."
        return "\n\n".join([head, *("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)])


def _evidence(asker: Asker, fact: Fact) -> Evidence:
    # With no time of day it may be only a month or a year, and then its own words are more exact.
    at = fact.event_at.astimezone(asker.now.tzinfo) if fact.event_at and not fact.all_day else None
    when = f" ({at:%a %Y-%m-%d %H:%M})" if at else ""
    who = f"{fact.speaker}: " if fact.speaker and fact.person != asker.person.id else ""
    return Evidence(id=fact.id, text=f"{who}{shortened(fact.text, 300)}{when}", version=fact.version)
