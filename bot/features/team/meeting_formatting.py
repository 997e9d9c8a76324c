"""The one message that proposes a meeting's actions and decisions, and the one that confirms them."""

from collections.abc import Sequence

from bot.core import Choice, Question, Reply, Room, Turn, UserContext
from bot.core.payloads import Dismiss
from bot.core.services.people.names import distinct_name
from bot.core.services.shared.formatting import why_denied
from bot.features.team.formatting import commitment_line, decision_line, due_words, with_notes
from bot.features.team.meeting_reading import MOST_ITEMS, MeetingReading
from bot.features.team.meetings import Assignment, RecordedNotes
from bot.features.team.models import Commitment, Decision, MeetingAction, RecordMeeting, Transcript
from bot.infra.i18n import Markup, bullets, paragraphs, shortened

_ROOM_BUTTONS = 8


def proposal(
    turn: Turn,
    transcript: Transcript,
    reading: MeetingReading,
    assignments: Sequence[Assignment],
    rooms: Sequence[Room],
    *,
    is_new_document: bool,
) -> Reply:
    """In private the room is still to be chosen, so nothing can be said yet of who is a member."""
    notes, sources = reading.notes, list(transcript.derived_from)
    actions = [
        _action_line(turn, each.action, _owner_note(turn, each) if turn.room or not each.action.owner else "")
        for each in assignments
    ]
    text = paragraphs(
        turn.t("documents.noted", title=transcript.title) if is_new_document else None,
        _section(turn, "actions", actions),
        _section(turn, "decisions", [_decision_line(turn, each) for each in notes.decisions]),
        turn.t("meeting.over_limit", count=reading.over_limit, limit=MOST_ITEMS) if reading.over_limit else None,
        turn.t("meeting.unread", count=f"{reading.unread_characters:,}") if reading.unread_characters else None,
    )
    if not (notes.actions or notes.decisions):
        return Reply(paragraphs(turn.t("meeting.nothing"), text), sources)
    labels: dict[str | None, str] = {
        room.id: turn.t("meeting.record") if turn.room else turn.t("meeting.record_in", room=shortened(room.title, 30))
        for room in rooms[:_ROOM_BUTTONS]
    }
    labels |= {} if turn.room else {None: turn.t("meeting.only_mine")}
    choices = [Choice(label, RecordMeeting(room=id, notes=notes, sources=sources)) for id, label in labels.items()]
    return Question(
        paragraphs(
            text,
            turn.t("meeting.shall_i" if turn.room else "meeting.where"),
            turn.t("meeting.other_rooms") if rooms[_ROOM_BUTTONS:] else None,
        ),
        sources,
        choices=[*choices, Choice(turn.t("turn.cancel"), Dismiss())],
        yes_or_no=turn.room is not None,
        untrusted=True,
    )


def recorded(user: UserContext, result: RecordedNotes, unrecorded: Sequence[Decision], *, in_full: bool) -> Reply:
    """Unless `in_full`, a proposal has just listed everything, so it repeats only what needs attention."""
    lines = [
        commitment_line(user, item, *notes)
        for each, item in result.actions
        if any(notes := [_owner_note(user, each), _due_note(user, each.action)]) or in_full
    ]
    lines += [decision_line(user, each.current, each.replaced) for each in result.decisions if each.replaced or in_full]
    left_out = [
        _action_line(user, each.action, user.t("meeting.needs_room" if each.action.owner else "meeting.no_owner"))
        for each in result.unrecorded
    ]
    left_out += [with_notes(user, _decision_line(user, each), [user.t("meeting.needs_room")]) for each in unrecorded]
    text = paragraphs(
        user.t("meeting.recorded", actions=len(result.actions), decisions=len(result.decisions)),
        bullets(lines),
        _section(user, "not_recorded", [*left_out, *(why_denied(user, each) for each in result.denials)]),
    )
    facts = [item.fact for _, item in result.actions]
    facts += [item.fact for each in result.decisions for item in (each.current, *each.earlier)]
    sources = [*(fact.id for fact in facts), *(id for each in result.denials for id in each.thing.sources)]
    return Reply(text, sources, undoable=bool(facts), untrusted=not in_full)


def _section(user: UserContext, name: str, lines: list[Markup]) -> Markup | None:
    return paragraphs(user.t(f"meeting.{name}"), bullets(lines)) if lines else None


def _action_line(user: UserContext, action: MeetingAction, note: str) -> Markup:
    day = due_words(user, Commitment(task=action.task, state="open", owner_name=action.owner, due=action.due))
    text = user.t("team.owed", name=action.owner or "?", task=action.task)
    return with_notes(user, text, [user.t("team.due", day=day) if day else _due_note(user, action), note])


def _decision_line(user: UserContext, decision: Decision) -> Markup:
    why = user.t("team.because", why=decision.why) if decision.why else ""
    return with_notes(user, user.t("team.decided", topic=decision.topic, text=decision.text), [why])


def _due_note(user: UserContext, action: MeetingAction) -> str:
    return user.t("team.unclear_due", words=action.unclear_due) if action.unclear_due else ""


def _owner_note(user: UserContext, assignment: Assignment) -> str:
    people, name = assignment.people, assignment.action.owner
    if len(people) > 1:
        return user.t("meeting.several", names=", ".join(distinct_name(one, people) for one in people))
    if people:
        return "" if people[0].name.casefold() == name.casefold() else user.t("meeting.taken_for", name=people[0].name)
    return user.t("meeting.not_a_member" if name else "meeting.no_owner")
