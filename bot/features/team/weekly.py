"""/weekly: what a room has done, let slip and decided in a week, and what is waiting. It needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from bot.core import Reply, Room, Scheduler, Turn, UserContext, note_change, say
from bot.core.formatting import listing
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import next_time
from bot.features.team.lines import commitment_line, decision_line, due_words
from bot.features.team.models import SendWeeklySummary, WeeklySummary
from bot.features.team.repository import WeeklySummaryRepository
from bot.features.team.service import TeamService
from bot.features.team.tracker import TeamTracker
from bot.infra.i18n import Markup, paragraphs
from bot.timeparse.clock_settings import read_clock
from memory.memory import Memory
from memory.text.periods import find_period

_WEEK = timedelta(days=7)
_LISTED = 15
_FRIDAY, _USUAL_TIME = 4, time(16)


@dataclass
class WeeklySummaryService:
    service: TeamService
    tracker: TeamTracker
    summaries: WeeklySummaryRepository
    membership: MembershipService
    memory: Memory
    scheduler: Scheduler

    async def command(self, turn: Turn, words: str) -> None:
        if not words:
            rooms = await self.membership.rooms_here(turn)
            warning = await self.tracker.catch_up(turn, rooms)
            if not await self._say(turn, rooms, warning):
                say(turn, paragraphs(turn.t("team.quiet_week"), warning, turn.t("team.weekly_how")))
            return None
        is_off, when = words.lower() in OFF_WORDS, _weekday_and_time(turn, words)
        if (room := turn.room) is None or not (is_off or when):
            return say(turn, turn.t("team.weekly_how"))

        async def change() -> None:
            note_change(turn)
            if earlier := await self.summaries.of_room(room.id):
                await self.summaries.delete(earlier)
            if is_off or when is None:
                return say(turn, turn.t("team.weekly_off"))
            summary = WeeklySummary(person=turn.person.id, room=room.id, weekday=when[0], at=f"{when[1]:%H:%M}")
            await self.summaries.save(summary)
            return say(turn, turn.t("team.weekly_on", time=turn.moment(await self._schedule(turn, summary))))

        return await turn.work.commit_and_finish(change)

    async def send(self, turn: Turn, _: SendWeeklySummary) -> None:
        if turn.room and (summary := await self.summaries.of_room(turn.room.id)):
            await self._say(await for_whole_room(self.memory, turn), [turn.room], None)
            await turn.work.commit_and_finish(lambda: self._schedule(turn, summary))

    async def replan(self, turn: Turn, _: SendWeeklySummary) -> None:
        if turn.room and (summary := await self.summaries.of_room(turn.room.id)):
            await self._schedule(turn, summary)

    async def _schedule(self, user: UserContext, summary: WeeklySummary) -> datetime:
        at = next_time(time.fromisoformat(summary.at), user.now)
        at += timedelta(days=(summary.weekday - at.weekday()) % 7)
        await self.scheduler.schedule(user.address, f"weekly:{summary.room}", SendWeeklySummary(), at)
        return at

    async def _say(self, turn: Turn, rooms: Sequence[Room], warning: Markup | None) -> bool:
        """False if there is nothing to say."""
        start, zone = turn.now - _WEEK, turn.now.tzinfo
        commitments, decisions = await self.service.commitments(turn, rooms), await self.service.decisions(turn, rooms)
        earlier_dates, earlier_decisions = (
            await self.service.earlier(turn, commitments),
            await self.service.earlier(turn, decisions),
        )
        sections: dict[str, list[Markup]] = {"done": [], "slipped": [], "decided": [], "waiting": []}
        for item in commitments:
            deadline = item.it.deadline(zone)
            this_week = (one.it for one in earlier_dates[item.fact.id] if (one.fact.valid_to or start) > start)
            first = next((old for old in this_week if deadline and (old.deadline(zone) or deadline) < deadline), None)
            if item.it.state == "done" and item.fact.valid_from > start:
                sections["done"].append(turn.t("team.owed", name=item.it.owner_name, task=item.it.task))
            elif item.it.state == "open" and deadline and (first or deadline <= turn.now):
                was = turn.t("team.was_due", day=due_words(turn, first)) if first else ""
                sections["slipped"].append(commitment_line(turn, item, was))
            elif item.it.is_pending:
                sections["waiting"].append(commitment_line(turn, item))
        for choice in decisions:
            before = [one.it for one in earlier_decisions[choice.fact.id] if one.it.state == "decided"]
            if choice.it.state == "disagreement":
                sections["waiting"].insert(0, decision_line(turn, choice))
            elif choice.fact.valid_from > start:
                sections["decided"].append(decision_line(turn, choice, before[-1] if before else None))
        parts = [
            paragraphs(turn.t(f"team.week_{name}"), listing(turn, lines, _LISTED))
            for name, lines in sections.items()
            if lines
        ]
        if parts:
            quotes = [item.fact.id for some in (commitments, decisions) for item in some]
            say(turn, Reply(paragraphs(turn.t("team.week", day=turn.day(turn.now)), *parts, warning), quotes))
        return bool(parts)


def _weekday_and_time(user: UserContext, words: str) -> tuple[int, time] | None:
    if words.lower() in ON_WORDS:
        return _FRIDAY, _USUAL_TIME
    if clock := read_clock(words):
        return _FRIDAY, clock
    said = find_period(words, user.now, user.zone, 1)
    if said is None or said.unit not in ("day", "minute"):
        return None
    return said.start.weekday(), said.start.time() if said.unit == "minute" else _USUAL_TIME
