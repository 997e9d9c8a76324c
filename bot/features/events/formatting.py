"""Words the outcome of a request about an event."""

from collections.abc import Sequence

from bot.core import Choice, Dismiss, Question, Reply, Turn, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.core.services.events.formatting import as_news, refused
from bot.core.services.events.models import EventRefused, EventSaved, StoredEvent
from bot.core.services.shared.formatting import denied
from bot.features.events.models import ChooseEvent, EventRequest
from bot.features.events.requests import NeedsExtent, RequestOutcome, UnreadTime
from bot.ical.descriptions import describe_day
from bot.infra.i18n import Markup, paragraphs, shortened

_LISTED = 20
_LISTED_WARNINGS = 3


def outcome(turn: Turn, result: RequestOutcome, warned: Sequence[AgendaEntry] = ()) -> Reply:
    match result:
        case EventSaved():
            return _saved(turn, result, warned)
        case EventRefused():
            return refused(turn, result)
        case UnreadTime():
            return Reply(turn.t("events.unread_time", words=shortened(result.words, 80)))
        case NeedsExtent():
            return _which_times(turn, result)
        case _:
            return denied(turn, result)


def which_event(turn: Turn, title: str, candidates: Sequence[StoredEvent], request: EventRequest) -> Reply:
    if not candidates:
        return Reply(turn.t("events.no_such", title=shortened(title, 80)))
    return which_one(turn, [Option(line(turn, each), _choice(turn, each, request), [each.id]) for each in candidates])


def overview(user: UserContext, events: Sequence[StoredEvent]) -> Reply:
    lines = [user.t("memory.plain", text=line(user, each)) for each in events]
    text = paragraphs(listing(user, lines, _LISTED), user.t("events.how"))
    return Reply(text, [each.id for each in events[:_LISTED]], untrusted=any(each.fact.untrusted for each in events))


def line(user: UserContext, stored: StoredEvent, old: StoredEvent | None = None) -> str:
    words = as_news(user.t, (old or stored).event, stored.event, user.now, user.now.tzinfo)
    return f"{words} ({stored.room.title})" if stored.room and stored.room != user.room else words


def _saved(turn: Turn, saved: EventSaved, warned: Sequence[AgendaEntry]) -> Reply:
    stored = saved.new or saved.old
    assert stored
    what = "unchanged" if saved.is_unchanged else "cancelled" if not saved.new else "changed" if saved.old else "added"
    days: dict[str, list[str]] = {}
    for entry in warned:
        for warning in entry.warnings:
            days.setdefault(warning, []).append(turn.day(entry.start))
    warnings = [
        turn.t("events.warning_again" if later else "events.warning", day=first, warning=warning)
        for warning, (first, *later) in days.items()
    ]
    is_claim = stored.room is not None and stored.room.id in stored.fact.claimed_in
    text = paragraphs(
        turn.t(f"events.{what}", event=line(turn, stored, saved.old)),
        turn.t("events.zone_assumed", zone=stored.event.zone) if stored.event.is_zone_assumed and saved.new else None,
        turn.t("events.claim") if is_claim and saved.new else None,
        listing(turn, warnings, _LISTED_WARNINGS),
    )
    sources = [stored.id, *(id for entry in warned for id in entry.derived_from)]
    return Reply(text, sources, untrusted=stored.fact.untrusted, undoable=what in ("cancelled", "changed"))


def _which_times(turn: Turn, unclear: NeedsExtent) -> Question:
    stored, day = unclear.stored, describe_day(unclear.next_day, turn.t.language, with_year=False)
    labels: dict[str, Markup] = {"next": turn.t("events.only_on", day=day), "all": turn.t("events.every_time")}
    choices = [
        Choice(label, _choice(turn, stored, unclear.request.model_copy(update={"covers": covers})))
        for covers, label in labels.items()
    ]
    text = turn.t("events.which_times", event=line(turn, stored), when=shortened(unclear.request.words.when, 80))
    return Question(text, [stored.id], choices=[*choices, Choice(turn.t("turn.cancel"), Dismiss())], subject=stored.id)


def _choice(turn: Turn, stored: StoredEvent, request: EventRequest) -> ChooseEvent:
    return ChooseEvent(id=stored.id, request=request, said_at=turn.said_at.isoformat(), derived_from=turn.derived_from)
