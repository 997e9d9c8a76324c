"""Words a card, and what a press of it has done."""

from collections.abc import Sequence

from babel.dates import get_day_names

from adapters.common.markdown import plain
from bot.core import Choice, Question, Reply, Room, Turn
from bot.core.formatting import listing
from bot.core.services.events.formatting import as_statement, exceptions, particulars, refused, when
from bot.core.services.events.models import EventRefused, EventSaved
from bot.core.services.shared.formatting import why_denied
from bot.core.services.shared.models import Denial
from bot.features.letters.models import (
    MOST_LINES,
    READ_CHARACTERS,
    AddCard,
    DropLine,
    LetterCard,
    LinePreview,
    LineResult,
)
from bot.ical.descriptions import describe_day
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory.calendar import CalendarEvent

# Discord shows 25 buttons, which is the fewest of any platform.
_LINE_BUTTONS = 15
_ROOM_BUTTONS = 5
_LISTED_WARNINGS = 8
_SIGNS = {"event": "📅", "payment": "💰", "return": "📝"}


def card(
    turn: Turn,
    card: LetterCard,
    previews: Sequence[LinePreview],
    rooms: Sequence[Room],
    *,
    first_button: int = 1,
    is_new_document: bool = False,
) -> Question:
    """`rooms` are those whose calendars the person can choose from a private chat."""
    text = paragraphs(
        _heading(turn, card, is_new_document=is_new_document),
        bullets([_line(turn, each) for each in previews], numbered=True),
        *_notes(turn, card),
        turn.t("letters.more_rooms") if rooms[_ROOM_BUTTONS:] else None,
    )
    choices = [*_add_buttons(turn, card, previews, rooms), *_line_buttons(turn, card, first_button)]
    sources = [card.id, *card.derived_from, *(each.stored.id for each in previews if each.stored)]
    return Question(text, sources, choices=choices, shared=True, untrusted=True)


def no_lines(turn: Turn, card: LetterCard, *, is_new_document: bool = False) -> Reply:
    saved = turn.t("letters.saved", title=card.title) if is_new_document else None
    found = turn.t("letters.nothing_new" if card.left_out.known else "letters.nothing_found")
    return Reply(paragraphs(saved, found, *_notes(turn, card)), card.derived_from)


def is_it_that_event(turn: Turn, button: AddCard, number: int, seen: LinePreview) -> Question:
    assert seen.stored
    text = turn.t("letters.is_it", number=number, title=seen.line.title, change=_change(turn, seen))
    choices = [
        Choice(turn.t("letters.same"), button.model_copy(update={"same": [*button.same, number]})),
        Choice(turn.t("letters.different"), button.model_copy(update={"different": [*button.different, number]})),
        Choice(turn.t("letters.drop", number=number), DropLine(person=button.person, card=button.card, number=number)),
    ]
    return Question(text, [button.card, seen.stored.id], choices=choices, untrusted=True)


def added(turn: Turn, results: Sequence[LineResult]) -> Reply:
    saved = [result.outcome for result in results if isinstance(result.outcome, EventSaved)]
    stored = [each for outcome in saved if (each := outcome.new or outcome.old)]
    warnings: dict[str, Markup] = {}
    for entry in (entry for result in results for entry in result.warned):
        for warning in entry.warnings:
            words = turn.t("letters.warning", title=entry.text, day=turn.day(entry.start), warning=warning)
            warnings.setdefault(f"{entry.id}{warning}", words)
    zone = next((each.event.zone for each in stored if each.event.is_zone_assumed), None)
    text = paragraphs(
        bullets([_result(turn, result) for result in results]),
        listing(turn, list(warnings.values()), _LISTED_WARNINGS),
        *dict.fromkeys(reply.text for result in results for reply in result.replies),
        turn.t("events.zone_assumed", zone=zone) if zone else None,
        turn.t("events.claim") if any(each.fact.claimed_in for each in stored) else None,
    )
    sources = [each.id for each in stored]
    for result in results:
        sources += [id for entry in result.warned for id in entry.derived_from]
        sources += [id for reply in result.replies for id in reply.derived_from]
        sources += filter(None, [result.line.changes, result.line.resembles])
    return Reply(text, sources, untrusted=True, undoable=any(not outcome.is_unchanged for outcome in saved))


def _heading(turn: Turn, card: LetterCard, *, is_new_document: bool) -> Markup:
    if not card.title:
        return turn.t("letters.heading")
    return turn.t("letters.heading_saved" if is_new_document else "letters.heading_of", title=card.title)


def _notes(turn: Turn, card: LetterCard) -> list[Markup]:
    left_out = card.left_out
    counts = {name: count for name, count in left_out.model_dump(exclude={"characters"}).items() if count}
    notes = [turn.t(f"letters.{name}", count=count, limit=MOST_LINES) for name, count in counts.items()]
    if left_out.characters:
        notes.append(turn.t("letters.cut", read=f"{READ_CHARACTERS:,}", unread=f"{left_out.characters:,}"))
    return notes if card.by_model else [*notes, turn.t("letters.by_rules")]


def _line(turn: Turn, seen: LinePreview) -> Markup:
    line, stored = seen.line, seen.stored
    title = line.title or (stored.event.title if stored else "…")
    if line.state != "open":
        return turn.t(f"letters.{line.state}", title=title)
    if stored is None and seen.after is None:
        return turn.t("letters.gone")
    if stored is None and seen.after:
        words = _statement(turn, seen.after)
    elif line.changes:
        words = _change(turn, seen)
    else:
        words = plain(turn.t("letters.perhaps", title=title, change=_change(turn, seen)))
    if line.wrong_weekday is not None and line.edit.day:
        weekday = get_day_names(locale=turn.t.language)[line.wrong_weekday]
        day = describe_day(line.edit.day, turn.t.language, with_year=False)
        words = plain(turn.t("letters.wrong_weekday", line=words, weekday=weekday, day=day))
    return turn.t("memory.plain", text=f"{_SIGNS[line.kind]} {words}")


def _statement(turn: Turn, event: CalendarEvent) -> str:
    return as_statement(turn.t, event, turn.now, turn.now.tzinfo)


def _change(turn: Turn, seen: LinePreview) -> str:
    """Returns words such as "Sports day: Wed, 12 May 2027 → Wed, 19 May 2027"."""
    old, new, t, zone = seen.before, seen.after, turn.t, turn.now.tzinfo
    assert old and seen.stored
    before, after = [when(t, old, zone)], [plain(t("letters.called_off"))]
    if new:
        details = [[*particulars(t, each), *exceptions(t, each, turn.now)] for each in (old, new)]
        after = [*([new.title] if new.title != old.title else []), when(t, new, zone)]
        after += [part for part in details[1] if part not in details[0]]
    words = plain(t("letters.change", title=seen.stored.event.title, old=before[0], new="; ".join(after)))
    return _with_room(turn, words, seen.stored.room)


def _with_room(turn: Turn, words: str, room: Room | None) -> str:
    return f"{words} ({room.title})" if room and not turn.room else words


def _add_buttons(turn: Turn, card: LetterCard, previews: Sequence[LinePreview], rooms: Sequence[Room]) -> list[Choice]:
    """The rooms whose events the card changes come first. If it does nothing else, only they are offered."""
    homes = [
        each.stored.room.id if each.stored and each.stored.room and each.line.changes else None
        for each in previews
        if each.line.state == "open"
    ]
    if not homes:
        return []

    def button(label: str, room: str | None) -> Choice:
        return Choice(label, AddCard(person=card.person, card=card.id, room=room))

    here = [button(turn.t("letters.add_all"), card.room)] if card.room or None in homes else []
    offered = sorted((room for room in rooms if here or room.id in homes), key=lambda room: room.id not in homes)
    labels = (plain(turn.t("letters.add_to", room=shortened(room.title, 30))) for room in offered)
    return [*here, *(button(label, room.id) for label, room in zip(labels, offered[:_ROOM_BUTTONS], strict=False))]


def _line_buttons(turn: Turn, card: LetterCard, first: int) -> list[Choice]:
    page, choices = DropLine(person=card.person, card=card.id, first_button=first), []
    for number, line in list(enumerate(card.lines, 1))[first - 1 : first - 1 + _LINE_BUTTONS]:
        keeps = line.state == "dropped"
        if line.state != "done":
            label = turn.t("letters.keep" if keeps else "letters.drop", number=number)
            choices.append(Choice(label, page.model_copy(update={"number": number, "keeps": keeps})))
    if len(card.lines) > _LINE_BUTTONS:
        first = first + _LINE_BUTTONS if first + _LINE_BUTTONS <= len(card.lines) else 1
        label = turn.t("letters.other_lines", first=first, last=min(len(card.lines), first + _LINE_BUTTONS - 1))
        choices.append(Choice(label, page.model_copy(update={"first_button": first})))
    return choices


def _result(turn: Turn, result: LineResult) -> str:
    match outcome := result.outcome:
        case EventSaved():
            stored = outcome.new or outcome.old
            assert stored
            what = "changed" if outcome.old and outcome.new else "added" if outcome.new else "cancelled"
            words = _with_room(turn, _statement(turn, stored.event), stored.room)
            line = turn.t(f"events.{'unchanged' if outcome.is_unchanged else what}", event=words)
            at = result.reminded_at
            return turn.t("letters.reminded", line=line, when=turn.moment(at)) if at else line
        case EventRefused():
            return refused(turn, outcome).text
        case Denial():
            return why_denied(turn, outcome)
        case "past":
            return turn.t("letters.has_passed", title=result.line.title or "…")
        case _:
            return turn.t("letters.other_calendar")
