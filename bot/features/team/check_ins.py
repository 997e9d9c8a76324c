"""Asks an owner, in private, for their yes, and how a commitment stands before it is late. One message covers all."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from pydantic import BaseModel

from bot.core import Choice, PersonRepository, Question, Scheduler, Turn, UserContext, say
from bot.core.events import FactChanged
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.core.services.reaching.service import ReachService
from bot.features.team.formatting import commitment_buttons, commitment_line
from bot.features.team.models import AcceptCommitments, CheckCommitments, Commitment, CommitmentAction, Tracked
from bot.features.team.service import TeamService
from bot.infra.i18n import bullets, paragraphs
from bot.infra.owned import fingerprint

_PREFERENCE = "todo"
_MESSAGES_A_DAY = 2
_ITEMS_A_MESSAGE = 50
_ITEMS_WITH_BUTTONS = 8
_FEWEST_TO_ACCEPT_AT_ONCE = 3
# One request's commitments are stored one after another, so those that are nearly ready are asked about too.
_ASKED_TOGETHER = timedelta(minutes=10)
_MORNING, _LATE_AFTERNOON = time(9), time(17)
_NOTICE = timedelta(hours=3)
_AFTER_AN_OUTAGE = timedelta(minutes=15)


class CheckInState(BaseModel):
    asked: list[str] = []  # This holds a fingerprint of each question that still applies.
    day: date | None = None
    sent: int = 0  # This counts the messages sent on `day`.


@dataclass
class CheckInJobs:
    service: TeamService
    membership: MembershipService
    reach: ReachService
    people: PersonRepository
    scheduler: Scheduler

    async def on_fact_changed(self, changed: FactChanged) -> None:
        fact = changed.change.new
        if fact is None or fact.kind != "commitment":
            return
        details = Commitment.of(fact)
        if details and details.is_pending and details.owner and (owner := await self.people.get(details.owner)):
            for_owner = changed.turn.privately_to(owner)
            await self._schedule(for_owner, [_when_to_ask(for_owner, Tracked(fact, details, None))])

    async def check(self, turn: Turn, _: CheckCommitments) -> None:
        items = await self.service.own_commitments(turn, await self.membership.rooms_here(turn))
        blocked = {person.id for person in (await self.reach.blocked_by(turn.person)).values()}
        state = CheckInState.model_validate(turn.person.preferences.get(_PREFERENCE, {}))
        sent = state.sent if state.day == turn.now.date() else 0
        waiting = [
            (at, item)
            for item in items
            if _question_key(item) not in state.asked
            and not (item.details.state == "proposed" and item.fact.person in blocked)
            and (at := _when_to_ask(turn, item))
        ]
        preferences = NotificationPreferences.of(turn)
        may_speak = sent < _MESSAGES_A_DAY and not preferences.silent
        is_time = may_speak and any(at <= turn.now for at, _ in waiting)
        to_ask = [item for at, item in waiting if is_time and at <= turn.now + _ASKED_TOGETHER][:_ITEMS_A_MESSAGE]
        not_before = turn.now if may_speak else next_time(_MORNING, turn.now.replace(hour=23))

        async def ask() -> None:
            if to_ask:
                self._ask(turn, to_ask)
                asked = [_question_key(item) for item in items if item in to_ask or _question_key(item) in state.asked]
                new_state = CheckInState(asked=asked, day=turn.now.date(), sent=sent + 1)
                await self.people.prefer(turn.person, _PREFERENCE, new_state.model_dump(mode="json"))
            again = turn.now + _AFTER_AN_OUTAGE if turn.work.unanswered_platform else None  # Rooms were left out.
            await self._schedule(turn, [again, *(max(at, not_before) for at, item in waiting if item not in to_ask)])

        await turn.work.commit_and_finish(ask)

    async def _schedule(self, user: UserContext, times: Sequence[datetime | None]) -> None:
        if at := min(filter(None, times), default=None):
            await self.scheduler.schedule(
                user.address, f"todo:{user.person.id}", CheckCommitments(), at, never_later=True
            )

    def _ask(self, turn: Turn, items: Sequence[Tracked[Commitment]]) -> None:
        offered = [item for item in items if item.details.state == "proposed"]
        due = [item for item in items if item.details.state == "open"]
        from_whom = [commitment_line(turn, item, turn.t("team.from", name=item.fact.speaker)) for item in offered]
        text = paragraphs(
            paragraphs(turn.t("team.will_you"), bullets(from_whom)) if offered else None,
            paragraphs(turn.t("team.due_soon"), bullets([commitment_line(turn, item) for item in due]))
            if due
            else None,
            turn.t("team.answer_by_command") if len(items) > _ITEMS_WITH_BUTTONS else None,
            turn.t("team.room_sees") if any(item.room for item in items) else None,
        )
        answers: tuple[CommitmentAction, ...] = ("accept", "refuse")
        reports: tuple[CommitmentAction, ...] = ("done", "delay")
        offers = [
            (item, action)
            for item in items[:_ITEMS_WITH_BUTTONS]
            for action in (answers if item in offered else reports)
        ]
        fact_ids = [item.fact.id for item in items]
        accept_all = Choice(
            turn.t("team.button_accept_all"), AcceptCommitments(facts=[item.fact.id for item in offered])
        )
        choices = [accept_all] * (len(offered) >= _FEWEST_TO_ACCEPT_AT_ONCE) + commitment_buttons(turn, offers)
        say(turn, Question(text, fact_ids, choices=choices, shared=len(items) > 1))


def _question_key(item: Tracked[Commitment]) -> str:
    return fingerprint(item.fact.id, item.details.state, item.details.ask_from or item.details.due)


def _when_to_ask(user: UserContext, item: Tracked[Commitment]) -> datetime | None:
    """Returns a time outside quiet hours, or None if the task is late or was promised too near its deadline."""
    details, zone, preferences = item.details, user.now.tzinfo, NotificationPreferences.of(user)
    if details.state == "proposed":
        at = datetime.fromisoformat(details.ask_from) if details.ask_from else user.now
        return preferences.after_quiet_hours(max(at.astimezone(zone), user.now))
    due, deadline = details.due_at(zone), details.deadline(zone)
    if due is None or deadline is None:
        return None
    at = due - _NOTICE if details.has_time else datetime.combine(due.date(), _MORNING, zone)
    if preferences.after_quiet_hours(at) >= deadline:
        at = next_time(_LATE_AFTERNOON, at) - timedelta(days=1)
    at = preferences.after_quiet_hours(max(at, user.now, (item.fact.valid_from + _NOTICE).astimezone(zone)))
    return at if at < deadline else None
