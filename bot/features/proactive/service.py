"""Sending a nudge, and acting on the person's decision. Nothing runs before they accept."""

from dataclasses import dataclass
from datetime import timedelta

from bot.core import Choice, NotHandled, PersonRepository, Question, Reply, Scheduler, Turn, say
from bot.core.payloads import ScheduledTask
from bot.core.ports import Reminders
from bot.core.services.people.language import for_whole_room
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.prompts import PromptService
from bot.features.proactive.models import (
    AcceptNudge,
    EditNudge,
    Nudge,
    NudgeDue,
    NudgePayload,
    PostponeNudge,
    RefuseNudge,
    ReviseNudge,
    Suggestion,
)
from bot.features.proactive.planner import local_time
from bot.features.proactive.policy import earliest
from bot.features.proactive.repository import NudgeRepository
from bot.infra.i18n import bullets, paragraphs, shortened
from bot.infra.jobs import pools
from bot.infra.models import Models
from bot.infra.prompts import prompt
from bot.timeparse import ReminderRequest, Schedule
from memory import ModelUnavailable, NotFound
from memory.memory import Memory

_TOO_LATE = timedelta(days=4)
_LATER = timedelta(days=1)
_BUTTONS: dict[str, type[NudgePayload]] = {
    "accept": AcceptNudge,
    "edit": EditNudge,
    "later": PostponeNudge,
    "never": RefuseNudge,
}


@dataclass
class NudgeService:
    nudges: NudgeRepository
    people: PersonRepository
    reminders: Reminders
    memory: Memory
    models: Models
    prompts: PromptService
    scheduler: Scheduler

    async def send(self, turn: Turn, due: NudgeDue) -> None:
        nudge, preferences = await self.nudges.get(turn.person.id, due.id), NotificationPreferences.of(turn)
        if nudge is None or nudge.state != "planned":
            return
        at = earliest(
            nudge, await self.nudges.latest(turn.person.id), preferences, turn.settings.daily_nudges, turn.now
        )
        if preferences.silent or at - nudge.due_at > _TOO_LATE or not await self._still_true(turn, nudge):
            await self.nudges.move_to(nudge, "withdrawn")
        elif at > turn.now:
            await self.nudges.plan(turn.address, nudge, at)
        else:
            await self._show(await for_whole_room(self.memory, turn), nudge)

    async def accept(self, turn: Turn, which: NudgePayload) -> None:
        if (nudge := await self._undecided(turn, which)) is None:
            return
        suggestion, offered = nudge.suggestion, _offered(turn, nudge.suggestion)
        await self.nudges.move_to(nudge, "accepted")
        turn.work.shown = nudge.shown
        for what, when in offered:
            schedule = when.model_copy(update={"needs_zone": False})  # they have seen and accepted this very time
            request = ReminderRequest(what=what, when=schedule)
            await self.reminders.create_from_request(turn, request, nudge.derived_from, turn.now)
        if suggestion.draft:
            say(turn, turn.t("proactive.yours_to_send"))
            say(turn, Reply(suggestion.draft, nudge.derived_from, searchable=True))
        if suggestion.action or not (offered or suggestion.draft):
            task = ScheduledTask(
                goal=suggestion.action or suggestion.message,
                derived_from=[nudge.id, *nudge.derived_from],
                suggested=True,
            )
            await self.scheduler.schedule(turn.address, f"task:{nudge.id}", task, turn.now, pool=pools.TASKS)

    async def postpone(self, turn: Turn, which: NudgePayload) -> None:
        if nudge := await self._undecided(turn, which):
            nudge.due_at = turn.now + _LATER
            await self.nudges.plan(turn.address.model_copy(update={"person": nudge.person}), nudge, nudge.due_at)
            say(turn, turn.t("proactive.tomorrow"))

    async def refuse(self, turn: Turn, which: NudgePayload) -> None:
        if nudge := await self._get(turn, which):
            await self.nudges.move_to(nudge, "refused")
        say(turn, turn.t("proactive.not_again"))

    async def ask_for_edit(self, turn: Turn, which: NudgePayload) -> None:
        if nudge := await self._undecided(turn, which):
            answer = ReviseNudge(id=nudge.id, person=which.person)
            say(
                turn,
                Question(
                    turn.t("proactive.edit_how"),
                    nudge.derived_from,
                    searchable=True,
                    on_reply=answer,
                    subject=nudge.topic,
                ),
            )

    async def revise(self, turn: Turn, which: ReviseNudge) -> None:
        nudge = await self._get(turn, which)
        if nudge is None or nudge.state != "sent":
            raise NotHandled
        suggestion = nudge.suggestion.model_dump_json()
        asked = f"Now: {turn.now:%A %Y-%m-%d %H:%M}\nSuggestion: {suggestion}\nChange: {turn.text}"
        try:
            instructions = await self.prompts.in_character(turn, prompt(__package__, "revise"))
            revised = await self.models.ask(instructions, asked, Suggestion, purpose="revise", person=turn.person.id)
        except ModelUnavailable:
            revised = None
        if revised is None:
            say(turn, turn.t("proactive.not_revised"))

        async def show() -> None:
            if (stored := await self.nudges.get(nudge.person, nudge.id)) and stored.state == "sent":
                stored.suggestion = revised or stored.suggestion
                await self._show(turn, stored)

        await turn.work.commit_and_finish(show)

    async def _get(self, turn: Turn, which: NudgePayload) -> Nudge | None:
        owner = await self.people.get(which.person) if which.person and turn.room else turn.person
        return await self.nudges.get(owner.id, which.id) if owner else None

    async def _undecided(self, turn: Turn, which: NudgePayload) -> Nudge | None:
        """The nudge, if it still waits for a decision. Otherwise the person is told why not."""
        nudge = await self._get(turn, which)
        if nudge and nudge.state == "sent" and await self._still_true(turn, nudge):
            return nudge
        say(
            turn,
            turn.t(
                "proactive.settled" if nudge and nudge.state not in ("sent", "withdrawn") else "proactive.withdrawn"
            ),
        )
        return None

    async def _show(self, turn: Turn, nudge: Nudge) -> None:
        suggestion = nudge.suggestion
        reminders = [
            turn.t("proactive.at", time=turn.moment(when.first), text=what) for what, when in _offered(turn, suggestion)
        ]
        grounds = "; ".join(shortened(each.text, 160) for each in nudge.evidence)
        text = paragraphs(
            suggestion.message,
            bullets(reminders),
            turn.t("proactive.draft", draft=suggestion.draft) if suggestion.draft else None,
            turn.t("proactive.action", action=suggestion.action) if suggestion.action else None,
            turn.t("proactive.grounds", grounds=grounds) if nudge.kind == "proposal" else None,
        )
        offers = bool(reminders or suggestion.draft or suggestion.action or nudge.kind == "proposal")
        decisions = ("accept", "edit", "later", "never") if offers else ("later", "never")
        owner = nudge.person if turn.room and nudge.kind == "proposal" else None
        choices = (Choice(turn.t(f"proactive.{each}"), _BUTTONS[each](id=nudge.id, person=owner)) for each in decisions)
        turn.work.shown = nudge.shown
        say(turn, Question(text, nudge.derived_from, choices=list(choices), searchable=True, shared=owner is not None))
        nudge.sent_at = turn.now
        await self.nudges.move_to(nudge, "sent")

    async def _still_true(self, turn: Turn, nudge: Nudge) -> bool:
        """Whether its facts can still be seen here, and have been neither replaced nor taken back."""
        try:
            facts = [await self.memory.facts.get(turn.scope, each.id) for each in nudge.evidence if each.version]
        except NotFound:
            return False
        return all(fact.status not in ("replaced", "retracted") for fact in facts)


def _offered(turn: Turn, suggestion: Suggestion) -> list[tuple[str, Schedule]]:
    times = ((each.what, local_time(each.at, turn.now)) for each in suggestion.reminders)
    return [(what, Schedule.once(at)) for what, at in times if what and at]
