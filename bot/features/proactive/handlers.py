"""/quiet, the job that sends a nudge, and a nudge's buttons."""

from dataclasses import dataclass

from bot.core import NotHandled, Phrases, Question, Turn, say
from bot.core.formatting import budget_refusal
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.notifications import NotificationPreferences
from bot.features.proactive import formatting
from bot.features.proactive.models import (
    EditNudge,
    Nudge,
    NudgeDecision,
    NudgeDue,
    NudgePayload,
    ReviseNudge,
    Suggestion,
)
from bot.features.proactive.quiet import QuietService
from bot.features.proactive.repository import NudgeRepository
from bot.features.proactive.service import NudgeService
from bot.infra.models import BudgetSpent
from bot.timeparse import read_clock_range
from memory.memory import Memory

QUIET_PHRASES = Phrases(
    (r"(?:stop|no more|don'?t send me)(?: sending)?(?: me)?(?: any)? (?:suggestions|follow-?ups|nudges)", ""),
    (r"(?:别|不要)再?主动(?:找我|给我发消息|提建议)了?", ""),
    (r"don'?t (?:message|disturb|bother) me after (\d{1,2}(?::\d\d)? ?pm|2\d:\d\d)", r"\1-"),
)


@dataclass
class ProactiveHandlers:
    service: NudgeService
    quiet_times: QuietService
    nudges: NudgeRepository
    memory: Memory

    async def quiet(self, turn: Turn, words: str) -> None:
        usual_end = NotificationPreferences.of(turn).quiet_until
        if hours := read_clock_range(f"{words}{usual_end:%H:%M}" if words.endswith("-") else words):
            preferences = await self.quiet_times.change(turn, start=hours[0], end=hours[1])
        elif words.lower() in ("", *ON_WORDS, *OFF_WORDS):
            preferences = await self.quiet_times.change(turn, silent=words.lower() not in OFF_WORDS)
        else:
            return say(turn, turn.t("proactive.quiet_how"))
        return say(turn, formatting.quiet_changed(turn, preferences))

    async def send(self, turn: Turn, due: NudgeDue) -> None:
        if nudge := await self.service.ready_to_send(turn, due.id):
            await self._show(await for_whole_room(self.memory, turn), nudge)

    async def decide(self, decision: NudgeDecision, turn: Turn, button: NudgePayload) -> None:
        for reply in formatting.decided(turn, await self.service.decide(turn, button.id, decision, button.person)):
            say(turn, reply)

    async def ask_for_edit(self, turn: Turn, button: EditNudge) -> None:
        nudge = await self.service.undecided(turn, button.id, button.person)
        if not isinstance(nudge, Nudge):
            return say(turn, turn.t(f"proactive.{nudge}"))
        text, answer = turn.t("proactive.edit_how"), ReviseNudge(id=nudge.id, person=button.person)
        return say(turn, Question(text, nudge.derived_from, searchable=True, on_reply=answer, subject=nudge.topic))

    async def revise(self, turn: Turn, answer: ReviseNudge) -> None:
        nudge = await self.service.get(turn, answer.id, answer.person)
        if nudge is None or nudge.state != "sent":
            raise NotHandled
        revised = await self.service.revise(turn, nudge.suggestion, turn.text)
        if isinstance(revised, BudgetSpent):
            say(turn, budget_refusal(turn, revised))
        if not isinstance(revised, Suggestion):
            say(turn, turn.t("proactive.not_revised"))

        async def show() -> None:
            if (stored := await self.nudges.get(nudge.person, nudge.id)) and stored.state == "sent":
                stored.suggestion = revised if isinstance(revised, Suggestion) else stored.suggestion
                await self._show(turn, stored)

        await turn.work.commit_and_finish(show)

    async def _show(self, turn: Turn, nudge: Nudge) -> None:
        turn.work.shown = nudge.shown
        say(turn, formatting.nudge_question(turn, nudge))
        nudge.sent_at = turn.now
        await self.nudges.move_to(nudge, "sent")
