"""Words links to calendars, the changes that come from them, and clashes."""

from collections import Counter
from collections.abc import Sequence

from bot.core import Choice, Question, Reply, UserContext
from bot.core.formatting import listing
from bot.core.payloads import Dismiss
from bot.core.services.events.formatting import as_statement
from bot.core.services.events.models import EventSaved, StoredEvent
from bot.features.calendars.links import LinkOptions, LinkRefusal, PlacedLink
from bot.features.calendars.models import CalendarLink, LinkCalendar, SettleEditClash
from bot.features.calendars.reconciling import EventPair
from bot.infra.i18n import Markup, bullets, escaped, paragraphs, shortened
from memory.calendar import CalendarEvent

_OFFERED_CALENDARS = 20
_SHOWN_EVENTS = 10
_SHOWN_NOTES = 500


def which_calendar(user: UserContext, options: LinkOptions) -> Reply | Markup:
    if options.among is not None:
        return user.t("calendars.write_which_room", rooms=", ".join(room.title for room in options.among) or "-")
    room = options.room
    choices = [
        Choice(shortened(each.name, 40), LinkCalendar(account=account.id, calendar=each.key, room=room and room.id))
        for account in options.accounts
        for each in account.calendars
    ]
    if not choices:
        return user.t("calendars.no_account")
    text = paragraphs(
        user.t("calendars.write_room", room=room.title) if room else user.t("calendars.write_own"),
        user.t("calendars.other_calendars", count=_OFFERED_CALENDARS) if choices[_OFFERED_CALENDARS:] else None,
    )
    return Question(text, choices=[*choices[:_OFFERED_CALENDARS], Choice(user.t("calendars.cancel"), Dismiss())])


def linked(user: UserContext, outcome: PlacedLink | LinkRefusal) -> Markup:
    if isinstance(outcome, str):
        return user.t(f"calendars.{outcome}")
    return paragraphs(link_line(user, outcome), user.t("calendars.linked"))


def link_line(user: UserContext, placed: PlacedLink) -> Markup:
    if placed.room:
        return user.t("calendars.link_of_room", room=placed.room.title, name=placed.link.name)
    return user.t("calendars.own_link", name=placed.link.name)


def unlinked(user: UserContext, ended: Sequence[PlacedLink]) -> Reply:
    lines = [
        user.t("calendars.room_ended", room=each.room.title) if each.room else user.t("calendars.own_ended")
        for each in ended
    ]
    return Reply(paragraphs(*lines) if lines else user.t("calendars.no_link"), undoable=bool(lines))


def taken_in(user: UserContext, link: CalendarLink, changes: Sequence[EventSaved]) -> Reply:
    lines, ids = [], []
    for change in changes:
        key = "calendars.took_new" if change.old is None else f"calendars.took_{'change' if change.new else 'cancel'}"
        if stored := change.new or change.old:
            lines.append(user.t(key, event=_statement(user, stored.event)))
            ids.append(stored.id)
    text = paragraphs(user.t("calendars.changed", name=_name(user, link)), listing(user, lines, _SHOWN_EVENTS))
    return Reply(text, ids, untrusted=True, undoable=True)


def clash(user: UserContext, link: CalendarLink, id: str, pair: EventPair) -> Question:
    ours, theirs = pair.our_event, pair.merged

    def version(event: CalendarEvent | None) -> str:
        if event is None:
            return user.t("calendars.deleted")
        has_other_notes = ours and theirs and ours.notes != theirs.notes and event.notes
        return _statement(user, event) + (f"; {shortened(event.notes, _SHOWN_NOTES)}" if has_other_notes else "")

    sides = [user.t("calendars.ours", event=version(ours)), user.t("calendars.theirs", event=version(theirs))]
    choice = SettleEditClash(link=link.id, clash=id, keeps_ours=True)
    choices = [
        Choice(user.t("calendars.keep_ours"), choice),
        Choice(user.t("calendars.keep_theirs"), choice.model_copy(update={"keeps_ours": False, "theirs": theirs})),
    ]
    text = paragraphs(user.t("calendars.clash", name=_name(user, link)), bullets(sides))
    return Question(
        text, [pair.record.event] if pair.record.event else [], choices=choices, shared=True, untrusted=True
    )


def wiped(user: UserContext, link: CalendarLink, id: str, events: Sequence[StoredEvent]) -> Question:
    choices = [
        Choice(user.t(label), SettleEditClash(link=link.id, clash=id, keeps_ours=keeps))
        for label, keeps in (("calendars.write_again", True), ("calendars.cancel_here", False))
    ]
    lines = listing(user, [escaped(_statement(user, each.event)) for each in events], _SHOWN_EVENTS)
    text = paragraphs(user.t("calendars.wiped", name=_name(user, link)), lines)
    return Question(text, [each.id for each in events[:_SHOWN_EVENTS]], choices=choices, shared=True, untrusted=True)


def unreadable(user: UserContext, link: CalendarLink, causes: Sequence[str]) -> Reply:
    return Reply(paragraphs(user.t("calendars.not_taken", name=link.name), _counted(user, causes)), untrusted=True)


def writes_refused(user: UserContext, link: CalendarLink, causes: Sequence[str]) -> Markup:
    return paragraphs(user.t("calendars.not_written", name=link.name), _counted(user, causes))


def _counted(user: UserContext, causes: Sequence[str]) -> Markup:
    lines = [user.t("calendars.cause", count=count, cause=cause) for cause, count in Counter(causes).items()]
    return listing(user, lines, _SHOWN_EVENTS)


def _name(user: UserContext, link: CalendarLink) -> str:
    """A room is told whose calendar it is, and not what they call it."""
    return user.t("calendars.of_person", name=user.person.name) if user.room else link.name


def _statement(user: UserContext, event: CalendarEvent) -> str:
    return as_statement(user.t, event, user.now, user.now.tzinfo)
