"""The private messages that ask an admin about an answer, or tell them of a withdrawn reply."""

from bot.core import Choice, Person, Question, Room, Turn, say
from bot.features.answers import formatting
from bot.features.answers.models import AnswerAttempt, DecideAnswer, Exchange, UpholdReply
from bot.features.answers.sources import LONGEST_ANSWER
from bot.infra.i18n import paragraphs, shortened
from memory import Entry


def propose(turn: Turn, admin: Person, room: Room, exchange: Exchange) -> None:
    """The admin is shown all of the answer that a reply could use."""
    theirs = turn.privately_to(admin)
    choices = [
        Choice(theirs.t(label), DecideAnswer(room=room.id, id=exchange.record.id, accept=accept))
        for label, accept in (("answers.accept", True), ("answers.decline", False))
    ]
    line = formatting.exchange_line(theirs, exchange, LONGEST_ANSWER)
    text = paragraphs(theirs.t("answers.proposal", room=room.title), line)
    say(theirs, Question(text, exchange.derived_from, choices=choices, untrusted=True))


def report_withdrawal(
    turn: Turn, admin: Person, room: Room, attempt: AnswerAttempt, question: Entry, is_last_today: bool
) -> None:
    theirs = turn.privately_to(admin)
    choices = [Choice(theirs.t("answers.uphold"), UpholdReply(room=room.id, attempt=attempt.id))]
    if attempt.accepted_answer:
        removal = DecideAnswer(room=attempt.source_room or room.id, id=attempt.accepted_answer, accept=False)
        choices.append(Choice(theirs.t("answers.remove"), removal))
    words = {"question": shortened(question.text, 300), "reply": attempt.text, "source": attempt.source_name}
    text = paragraphs(
        theirs.t("answers.withdrawal", name=turn.person.name, room=room.title, **words),
        theirs.t("answers.last_withdrawal") if is_last_today else None,
    )
    say(theirs, Question(text, attempt.derived_from, choices=choices, untrusted=True))
