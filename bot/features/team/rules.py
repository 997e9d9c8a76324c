"""How a commitment changes. Pure functions."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from bot.core.services.people.notifications import next_time
from bot.features.team.models import Commitment
from bot.timeparse.clock_settings import read_clock
from memory.text.normalization import fold
from memory.text.periods import find_period, zone_of
from memory.text.terms import terms

Outcome = Literal["open", "done", "dropped", "refused"]


def handed_to(old: Commitment, owner: str, name: str) -> Commitment:
    """It waits for the new owner's yes."""
    if (owner, fold(name)) == (old.owner, fold(old.owner_name)) or (owner and owner == old.owner):
        return old
    earlier = {"earlier_owner": old.owner, "earlier_owner_name": old.owner_name} if old.state == "open" else {}
    return old.with_changes(owner=owner, owner_name=name, state="proposed", **earlier)


def settled(commitment: Commitment, outcome: Outcome, speakers: Collection[str]) -> Commitment:
    """Anyone can finish or drop one, but only its owner's own words can take it on."""
    without_earlier = commitment.with_changes(earlier_owner="", earlier_owner_name="", ask_from="")
    if outcome == "refused" and commitment.earlier_owner_name:
        back = {"owner": commitment.earlier_owner, "owner_name": commitment.earlier_owner_name}
        return without_earlier.with_changes(state="open", **back)
    if outcome != "open":
        return without_earlier.with_changes(state="done" if outcome == "done" else "dropped")
    if commitment.state == "open" or commitment.owner in speakers:
        return without_earlier.with_changes(state="open")
    return commitment.with_changes(state="proposed")


def due_from(words: str, said_at: datetime, zone: str) -> str | None:
    """As `Commitment.due` holds it. A week or a month counts to its last day. None if the words name no time."""
    period = find_period(words, said_at, zone, 1)
    if period is None:
        clock = read_clock(words)
        return next_time(clock, said_at.astimezone(zone_of(zone))).isoformat(timespec="minutes") if clock else None
    if period.unit == "minute":
        return period.start.isoformat(timespec="minutes")
    return (period.end - timedelta(days=1)).date().isoformat()


def is_said_in(words: str, text: str) -> bool:
    wanted = set(terms(words))
    return 2 * len(wanted & set(terms(text))) > len(wanted)
