"""The private messages that tell a maker of a change, or ask someone to approve one."""

from collections.abc import Sequence

from bot.core.formatting import listing
from bot.core.identity.models import Person, Room
from bot.core.payloads import UndoChange
from bot.core.replies import Choice, Question
from bot.core.services.shared import formatting
from bot.core.services.shared.models import AnswerRequest, ChangeRequest, JournalEntry
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.infra.i18n import paragraphs

_LISTED_CHANGES = 10


def tell_maker(turn: Turn, maker: Person, room: Room, entries: Sequence[JournalEntry], *, with_undo: bool) -> None:
    theirs = turn.privately_to(maker)
    lines = [formatting.entry_line(theirs, entry, turn.person.name) for entry in entries]
    if len(lines) == 1:
        text = theirs.t("shared.notice", room=room.title, change=lines[0])
    else:
        text = paragraphs(theirs.t("shared.notices", room=room.title), listing(theirs, lines, _LISTED_CHANGES))
    fact = entries[0].thing if len(entries) == 1 and entries[0].kind in ("fact", "event") else None
    name = _notice_name(fact.id) if fact else None
    button = UndoChange(step=entries[0].step, tool_call=entries[0].tool_call, made_by=entries[0].person)
    choices = [Choice(theirs.t("shared.undo"), button)] if with_undo else []
    say(theirs, Question(text, [entry.id for entry in entries], choices=choices, untrusted=True, describes=name))


def take_over_notice(turn: Turn, maker: Person, fact: str) -> bool:
    """Withdraws the unsent notice of a change to a maker's fact. If there was one, the caller must tell them."""
    return turn.work.withdraw((turn.privately_to(maker).scope, _notice_name(fact)))


def _notice_name(fact: str) -> str:
    return f"notice:{fact}"


def ask_for_approval(turn: Turn, approver: Person, room: Room, request: ChangeRequest) -> None:
    theirs = turn.privately_to(approver)
    change = formatting.wanted_change(theirs, request.action, request.thing, request.words)
    choices = [
        Choice(theirs.t(label), AnswerRequest(asker=request.person, id=request.id, approve=approve))
        for label, approve in (("shared.apply", True), ("shared.decline", False))
    ]
    text = theirs.t("shared.request", name=turn.person.name, room=room.title, change=change)
    say(theirs, Question(text, [request.id], choices=choices, untrusted=True, version_of=request.proposal))
