"""How a commitment changes. Pure functions."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from bot.core.services.people.notifications import next_time
from bot.features.team.models import Commitment
from bot.timeparse.clock_settings import read_clock
from memory.text.normalization import fold, plain
from memory.text.periods import find_period, zone_of
from memory.text.terms import terms

Outcome = Literal["open", "done", "dropped", "refused"]


def hand_over(old: Commitment, owner: str, name: str) -> Commitment:
    """Returns the commitment with a new owner, whose yes it then waits for."""
    if (owner, fold(name)) == (old.owner, fold(old.owner_name)) or (owner and owner == old.owner):
        return old
    earlier = {"earlier_owner": old.owner, "earlier_owner_name": old.owner_name} if old.state == "open" else {}
    return old.with_changes(owner=owner, owner_name=name, state="proposed", **earlier)


def apply_outcome(commitment: Commitment, outcome: Outcome, speakers: Collection[str]) -> Commitment:
    """Returns the commitment after an outcome. Anyone can finish or drop it, but only its owner can accept it."""
    without_earlier = commitment.with_changes(earlier_owner="", earlier_owner_name="", ask_from="")
    if outcome == "refused" and commitment.earlier_owner_name:
        back = {"owner": commitment.earlier_owner, "owner_name": commitment.earlier_owner_name}
        return without_earlier.with_changes(state="open", **back)
    if outcome != "open":
        return without_earlier.with_changes(state="done" if outcome == "done" else "dropped")
    if commitment.state == "open" or commitment.owner in speakers:
        return without_earlier.with_changes(state="open")
    return commitment.with_changes(state="proposed")


def is_owners_answer(old: Commitment, new: Commitment, person: str, name: str) -> bool:
    """Whether its owner only takes, refuses or finishes a commitment, which they always may."""
    if old.owner != person and (old.owner or fold(old.owner_name) != fold(name)):
        return False
    own = old.with_changes(owner=person)
    outcomes: tuple[Outcome, ...] = ("open", "done", "refused")
    return any(new == apply_outcome(own, outcome, {person}) for outcome in outcomes)


def parse_due(words: str, said_at: datetime, zone: str) -> str | None:
    """Returns a value for `Commitment.due`, or None if no time is named. A week or month counts to its last day."""
    period = find_period(words, said_at, zone, 1)
    if period is None:
        clock = read_clock(words)
        return next_time(clock, said_at.astimezone(zone_of(zone))).isoformat(timespec="minutes") if clock else None
    if period.unit == "minute":
        return period.start.isoformat(timespec="minutes")
    return (period.end - timedelta(days=1)).date().isoformat()


def with_unclear_due(task: str, words: str) -> str:
    """Words that say by when but give no day stay with the task, so that they are not lost."""
    return f"{task} ({words})" if words else task


def is_same_pending_task(commitment: Commitment, task: str, owner: str) -> bool:
    return commitment.is_pending and commitment.owner == owner and plain(commitment.task) == plain(task)


def is_said_in(words: str, text: str) -> bool:
    wanted = set(terms(words))
    return 2 * len(wanted & set(terms(text))) > len(wanted)
