"""Plans when a nudge is sent, and acts on the person's decision. Nothing runs before they accept."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from bot.core import PersonRepository, Reply, Scheduler, Turn, UserContext
from bot.core.payloads import ScheduledTask
from bot.core.ports import Reminders, SharedThing
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.prompts import PromptService
from bot.core.services.shared.followers import Following
from bot.core.services.shared.models import PRIVATE, Fields
from bot.core.services.shared.service import SharedThingService
from bot.features.proactive.models import Nudge, NudgeDecision, NudgeState, Suggestion
from bot.features.proactive.planner import local_time
from bot.features.proactive.policy import earliest
from bot.features.proactive.repository import NudgeRepository
from bot.infra.jobs import pools
from bot.infra.models import BudgetSpent, Models
from bot.infra.prompts import prompt
from bot.timeparse import ReminderRequest, Schedule
from memory import Fact, ModelUnavailable, NotFound
from memory.memory import Memory

_TOO_LATE = timedelta(days=4)
_LATER = timedelta(days=1)


@dataclass(frozen=True)
class NudgeAccepted:
    nudge: Nudge
    about_reminders: Sequence[Reply]  # The reminders feature words what came of each offered reminder.


ClosedReason = Literal["settled", "withdrawn"]
DecisionOutcome = NudgeAccepted | ClosedReason | Literal["postponed", "refused"]


@dataclass
class NudgeService:
    nudges: NudgeRepository
    people: PersonRepository
    shared: SharedThingService
    reminders: Reminders
    following: Following
    memory: Memory
    models: Models
    prompts: PromptService
    scheduler: Scheduler

    async def ready_to_send(self, user: UserContext, id: str) -> Nudge | None:
        """Returns a planned nudge if it may be sent now. Otherwise it is withdrawn, or planned for later."""
        nudge, preferences = await self.nudges.get(user.person.id, id), NotificationPreferences.of(user)
        if nudge is None or nudge.state != "planned":
            return None
        others = await self.nudges.latest(user.person.id)
        at = earliest(nudge, others, preferences, user.settings.daily_nudges, user.now)
        is_unwanted = preferences.silent or at - nudge.due_at > _TOO_LATE
        if is_unwanted or not await self._still_true(user, nudge) or await self._is_asked_already(user, nudge):
            await self.nudges.move_to(nudge, "withdrawn")
        elif at > user.now:
            await self.nudges.plan(user.address, nudge, at)
        else:
            return nudge
        return None

    async def get(self, user: UserContext, id: str, owner_id: str | None) -> Nudge | None:
        """In a room, a nudge may belong to another member."""
        owner = await self.people.get(owner_id) if owner_id and user.room else user.person
        return await self.nudges.get(owner.id, id) if owner else None

    async def undecided(self, user: UserContext, id: str, owner_id: str | None) -> Nudge | ClosedReason:
        """Returns the nudge if it still waits for a decision, or else why it does not."""
        nudge = await self.get(user, id, owner_id)
        if nudge and nudge.state == "sent" and await self._still_true(user, nudge):
            return nudge
        return "settled" if nudge and nudge.state not in ("sent", "withdrawn") else "withdrawn"

    async def decide(
        self, turn: Turn, id: str, decision: NudgeDecision, owner_id: str | None = None
    ) -> DecisionOutcome:
        if decision == "never":
            if refused := await self.get(turn, id, owner_id):
                await self._record(turn, refused, "refused")
                await self.nudges.move_to(refused, "refused")
            return "refused"
        nudge = await self.undecided(turn, id, owner_id)
        if not isinstance(nudge, Nudge):
            return nudge
        await self._record(turn, nudge, "accepted" if decision == "accept" else "planned")
        if decision == "accept":
            return await self._accept(turn, nudge)
        nudge.due_at = turn.now + _LATER
        await self.nudges.plan(turn.address.model_copy(update={"person": nudge.person}), nudge, nudge.due_at)
        return "postponed"

    async def revise(self, turn: Turn, suggestion: Suggestion, change: str) -> Suggestion | BudgetSpent | None:
        """Has a model rework the suggestion. Returns the refusal if the budget is spent, or None if it fails."""
        request = f"Now: {turn.now:%A %Y-%m-%d %H:%M}\nSuggestion: {suggestion.model_dump_json()}\nChange: {change}"
        try:
            instructions = await self.prompts.in_character(turn, prompt(__package__, "revise"))
            return await self.models.ask(
                instructions, request, Suggestion, purpose="revise", person=turn.person.id, room=turn.scope.room
            )
        except BudgetSpent as refusal:
            return refusal
        except ModelUnavailable:
            return None

    async def read_state(self, turn: Turn, thing: SharedThing) -> Fields:
        nudge = await self._stored(thing)
        return {"state": nudge.state} if nudge else {}

    async def write_state(self, turn: Turn, thing: SharedThing, fields: Fields) -> None:
        if nudge := await self._stored(thing):
            await self.nudges.move_to(nudge, fields["state"])

    async def _stored(self, thing: SharedThing) -> Nudge | None:
        owner = await self.people.get(thing.maker or "")
        return await self.nudges.get(owner.id, thing.id) if owner else None

    async def _record(self, turn: Turn, nudge: Nudge, state: NudgeState) -> None:
        thing = SharedThing(kind="suggestion", id=nudge.id, room=PRIVATE, maker=nudge.person, title="")
        await self.shared.record_fields(turn, thing, {"state": nudge.state}, {"state": state})

    async def _accept(self, turn: Turn, nudge: Nudge) -> NudgeAccepted:
        suggestion, offered = nudge.suggestion, offered_reminders(turn, nudge.suggestion)
        await self.nudges.move_to(nudge, "accepted")
        turn.work.shown = nudge.shown
        replies = []
        for what, when in offered:
            schedule = when.model_copy(update={"needs_zone": False})  # The person has seen and accepted this time.
            request = ReminderRequest(what=what, when=schedule)
            replies += await self.reminders.create(turn, request, nudge.derived_from, turn.now)
        if suggestion.action:
            task = ScheduledTask(
                goal=suggestion.action,
                derived_from=[nudge.id, *nudge.derived_from],
                suggested=True,
            )
            await self.scheduler.schedule(turn.address, f"task:{nudge.id}", task, turn.now, pool=pools.TASKS)
            await self.shared.record_irreversible(turn, "started_task")
        return NudgeAccepted(nudge, replies)

    async def _still_true(self, user: UserContext, nudge: Nudge) -> bool:
        """Whether its facts can still be seen here, and have been neither replaced nor taken back."""
        try:
            facts = await self._facts(user, nudge)
        except NotFound:
            return False
        return all(fact.status not in ("replaced", "retracted") for fact in facts)

    async def _is_asked_already(self, user: UserContext, nudge: Nudge) -> bool:
        """Whether it only warns that a change affects a thing, whose owner has been asked about just that."""
        if nudge.kind != "proposal" or offers_something(user, nudge.suggestion):
            return False
        facts = await self._facts(user, nudge)
        asked = {id for fact in facts for id in await self.following.asked_about(fact)}
        return any(fact.id in asked for fact in facts)

    async def _facts(self, user: UserContext, nudge: Nudge) -> list[Fact]:
        return [await self.memory.facts.get(user.scope, item.id) for item in nudge.evidence if item.version]


def offers_something(user: UserContext, suggestion: Suggestion) -> bool:
    return bool(suggestion.action or suggestion.draft or offered_reminders(user, suggestion))


def offered_reminders(user: UserContext, suggestion: Suggestion) -> list[tuple[str, Schedule]]:
    times = ((item.what, local_time(item.at, user.now)) for item in suggestion.reminders)
    return [(what, Schedule.once(at)) for what, at in times if what and at]
