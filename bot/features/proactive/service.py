"""Raising a nudge, and what its buttons do. Nothing runs before the person accepts."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from bot.core.container import Core
from bot.core.plugin import Action, Arguments, Feature, Pass
from bot.core.questions.models import Choice
from bot.core.turn import Turn, errand
from bot.features.proactive.models import Nudge, Nudges, Suggestion
from bot.features.proactive.planner import local_time
from bot.features.proactive.policy import Manners, earliest
from bot.features.reminders.create import Draft, Setting
from bot.features.reminders.repository import Book
from bot.infra.i18n import bullets, paragraphs, shortened
from bot.infra.jobs import pools
from bot.infra.prompts import prompt
from bot.timeparse import ReminderRequest, Schedule
from memory import ModelUnavailable, NotFound, redact

_TOO_LATE = timedelta(days=4)
_LATER = timedelta(days=1)
_MOST_REMINDERS = 6


class Raising:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._nudges = Nudges(core.store)
        self._setting = Setting(core, Book(core))

    def feature(self) -> Feature:
        return Feature(
            jobs={"nudge": errand(self._core, self._raise)},
            actions={
                "nudge.accept": self._if_it_stands(self._accept),
                "nudge.edit": self._if_it_stands(self._ask_for_edit),
                "nudge.later": self._if_it_stands(self._later),
                "nudge.never": Action(self._never),
                "nudge.revise": Action(self._revise, atomic=False),
            },
        )

    async def _raise(self, turn: Turn, payload: Arguments) -> None:
        nudge, manners = await self._nudges.get(turn.person.id, payload["id"]), Manners.of(turn)
        if nudge is None or nudge.state != "planned":
            return
        at = earliest(nudge, await self._nudges.of(turn.person.id), manners, self._core.settings.daily_nudges, turn.now)
        if manners.silent or at - nudge.due_at > _TOO_LATE or not await self._stands(turn, nudge):
            nudge.state = "withdrawn"
            await self._nudges.keep(nudge)
        elif at > turn.now:
            await self._nudges.plan(turn, nudge, at)
        else:
            await self._show(turn, nudge)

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
        choices = (Choice(turn.t(f"proactive.{each}"), f"nudge.{each}", {"id": nudge.id}) for each in decisions)
        turn.say(text, *choices, rests_on=nudge.rests_on)
        nudge.state, nudge.sent_at = "sent", turn.now
        await self._nudges.keep(nudge)

    async def _stands(self, turn: Turn, nudge: Nudge) -> bool:
        """Whether its facts can still be seen here, and have been neither replaced nor taken back."""
        try:
            facts = [await self._core.memory.facts.get(turn.scope, each.id) for each in nudge.evidence if each.version]
        except NotFound:
            return False
        return all(fact.status not in ("replaced", "retracted") for fact in facts)

    def _if_it_stands(self, decide: Callable[[Turn, Nudge], Awaitable[None]]) -> Action:
        async def run(turn: Turn, arguments: Arguments) -> None:
            nudge = await self._nudges.get(turn.person.id, arguments["id"])
            if nudge and nudge.state == "sent" and await self._stands(turn, nudge):
                await decide(turn, nudge)
            else:
                turn.say(turn.t("proactive.withdrawn"))

        return Action(run)

    async def _accept(self, turn: Turn, nudge: Nudge) -> None:
        suggestion, offered = nudge.suggestion, _offered(turn, nudge.suggestion)
        nudge.state = "accepted"
        await self._nudges.keep(nudge)
        for what, when in offered:
            schedule = when.model_copy(update={"needs_zone": False})  # they have seen and accepted this very time
            draft = Draft(request=ReminderRequest(what=what, when=schedule), rests_on=nudge.rests_on, said_at=turn.now)
            await self._setting.take(turn, draft)
        if suggestion.draft:
            turn.say(turn.t("proactive.yours_to_send"))
            turn.say(suggestion.draft, rests_on=nudge.rests_on)
        if suggestion.action or not (offered or suggestion.draft):
            payload = {"goal": suggestion.action or suggestion.message, "rests_on": nudge.rests_on, "suggested": True}
            await turn.later(f"task:{nudge.id}", "scheduled_task", payload, turn.now, pool=pools.TASKS)

    async def _later(self, turn: Turn, nudge: Nudge) -> None:
        nudge.due_at = turn.now + _LATER
        await self._nudges.plan(turn, nudge, nudge.due_at)
        turn.say(turn.t("proactive.tomorrow"))

    async def _never(self, turn: Turn, arguments: Arguments) -> None:
        if nudge := await self._nudges.get(turn.person.id, arguments["id"]):
            nudge.state = "refused"
            await self._nudges.keep(nudge)
        turn.say(turn.t("proactive.not_again"))

    async def _ask_for_edit(self, turn: Turn, nudge: Nudge) -> None:
        await turn.expect("nudge.revise", {"id": nudge.id})
        turn.say(turn.t("proactive.edit_how"))

    async def _revise(self, turn: Turn, arguments: Arguments) -> None:
        nudge = await self._nudges.get(turn.person.id, arguments["id"])
        if nudge is None or nudge.state != "sent":
            raise Pass
        suggestion = nudge.suggestion.model_dump_json()
        asked = f"Now: {turn.now:%A %Y-%m-%d %H:%M}\nSuggestion: {suggestion}\nChange: {redact(turn.text)}"
        try:
            instructions = await turn.in_character(prompt(__package__, "revise"))
            revised = await self._core.models.ask(
                instructions, asked, Suggestion, purpose="revise", person=turn.person.id
            )
        except ModelUnavailable:
            revised = None
        if revised is None:
            turn.say(turn.t("proactive.not_revised"))

        async def show() -> None:
            if (stored := await self._nudges.get(nudge.person, nudge.id)) and stored.state == "sent":
                stored.suggestion = revised or stored.suggestion
                await self._show(turn, stored)

        await turn.finish(show)


def _offered(turn: Turn, suggestion: Suggestion) -> list[tuple[str, Schedule]]:
    times = ((each.what, local_time(each.at, turn.now)) for each in suggestion.reminders[:_MOST_REMINDERS])
    return [(what, Schedule.once(at)) for what, at in times if what and at]
