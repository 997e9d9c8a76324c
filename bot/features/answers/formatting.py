"""Words a reply from a source, the room's setting, its accepted answers and its waiting questions."""

from collections.abc import Sequence

from bot.core import Choice, Person, Question, Reply, Room, UserContext
from bot.core.formatting import listing, with_origin
from bot.features.answers.checking import with_only_code_marks
from bot.features.answers.models import (
    ATTEMPT,
    AnswerAttempt,
    DecideAnswer,
    Exchange,
    QuestionReport,
    UpholdReply,
    WithdrawReply,
)
from bot.features.answers.sources import LONGEST_ANSWER, ApprovedSources
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory import Entry

_PAGE = 15
_MOST_RECURRING = 5


def reply(user: UserContext, attempt: AnswerAttempt, link: str | None) -> Reply:
    """Telegram tells a bot of reactions only if it is an admin, so there the thumbs-down is also a button."""
    source = with_origin(user, user.t("answers.source", source=attempt.source_name), None, link)
    choices = [Choice("👎", WithdrawReply(attempt=attempt.id))] if user.to.platform == "telegram" else []
    text, details = paragraphs(with_only_code_marks(attempt.text), source), {ATTEMPT: attempt.id}
    return Question(text, attempt.derived_from, choices=choices, shared=True, untrusted=True, details=details)


def status(user: UserContext, room: Room, approved: ApprovedSources | None, *, has_model: bool) -> Markup:
    if not room.answers_unasked:
        return user.t("answers.off")
    counts = {"documents": len(approved.documents), "answers": len(approved.answers)} if approved else {}
    return paragraphs(
        user.t("answers.on"),
        user.t("answers.sources" if any(counts.values()) else "answers.no_sources", **counts) if counts else None,
        None if has_model else user.t("answers.needs_model"),
    )


def exchange_line(user: UserContext, exchange: Exchange, length: int = 150) -> Markup:
    words = {"name": exchange.lines[0].speaker, "answer": shortened(exchange.text, length)}
    if exchange.question is None:
        return user.t("answers.answer_alone", **words)
    return user.t("answers.exchange", question=shortened(exchange.question.text, min(length, 600)), **words)


def answer_list(user: UserContext, exchanges: Sequence[Exchange], page: int) -> Reply:
    pages = -(-len(exchanges) // _PAGE)
    if not (shown := exchanges[(page - 1) * _PAGE : page * _PAGE]):
        return Reply(user.t("answers.no_such_page", pages=pages) if exchanges else user.t("answers.none_accepted"))
    lines = [
        user.t(f"answers.listed_{each.record.state}", number=each.record.number, line=exchange_line(user, each))
        for each in shown
    ]
    more = user.t("answers.next_page", page=page + 1, pages=pages) if page < pages else None
    text = paragraphs(bullets(lines), more, user.t("answers.how_to_decide"))
    return Reply(text, [id for each in shown for id in each.derived_from], untrusted=True)


def decided(user: UserContext, exchange: Exchange) -> Reply:
    record = exchange.record
    text = user.t(f"answers.now_{record.state}", number=record.number, line=exchange_line(user, exchange))
    return Reply(text, exchange.derived_from, untrusted=True, undoable=record.state == "declined")


def questions(user: UserContext, report: QuestionReport, *, has_model: bool, page: int = 1) -> Reply:
    def linked(line: Markup, entry: Entry) -> Markup:
        return with_origin(user, line, None, report.links.get((report.room.id, entry.message_id)))

    waiting, pages = report.waiting[(page - 1) * _PAGE : page * _PAGE], -(-len(report.waiting) // _PAGE)
    if page > max(pages, 1):
        return Reply(user.t("answers.no_such_page", pages=max(pages, 1)))
    lines = [
        linked(
            user.t("memory.quote", speaker=each.speaker, day=user.day(each.at), text=shortened(each.text, 200)), each
        )
        for each in waiting
    ]
    recurring = []
    for group in report.recurring:
        key = "answers.times_answered" if group[0].id in report.answered_by_kith else "answers.times"
        recurring.append(linked(user.t(key, count=len(group), text=shortened(group[0].text, 200)), group[0]))
    text = paragraphs(
        user.t("answers.waiting" if waiting else "answers.none_waiting", room=report.room.title),
        bullets(lines),
        user.t("answers.more_waiting", page=page + 1, pages=pages) if page < pages else None,
        user.t("answers.recurring") if recurring else None,
        listing(user, recurring, _MOST_RECURRING),
        user.t("answers.proposals_wait", count=report.proposed) if report.proposed else None,
        None if has_model else user.t("answers.guessed"),
    )
    quoted = [*waiting, *(group[0] for group in report.recurring[:_MOST_RECURRING])]
    return Reply(text, [each.id for each in quoted], untrusted=True)


def proposal(user: UserContext, room: Room, exchange: Exchange) -> Question:
    """The admin is shown all of the answer that a reply could use."""
    choices = [
        Choice(user.t(label), DecideAnswer(room=room.id, id=exchange.record.id, accept=accept))
        for label, accept in (("answers.accept", True), ("answers.decline", False))
    ]
    text = paragraphs(user.t("answers.proposal", room=room.title), exchange_line(user, exchange, LONGEST_ANSWER))
    return Question(text, exchange.derived_from, choices=choices, untrusted=True)


def withdrawal(
    admin: UserContext, by: Person, room: Room, attempt: AnswerAttempt, question: Entry | None, *, is_last_today: bool
) -> Question:
    choices = [Choice(admin.t("answers.uphold"), UpholdReply(room=room.id, attempt=attempt.id))]
    if attempt.accepted_answer:
        removal = DecideAnswer(
            room=attempt.source_room or room.id, id=attempt.accepted_answer, accept=False, state="accepted"
        )
        choices.append(Choice(admin.t("answers.remove"), removal))
    words = {"question": shortened(question.text, 300) if question else "…", "reply": attempt.text}
    text = paragraphs(
        admin.t("answers.withdrawal", name=by.name, room=room.title, source=attempt.source_name, **words),
        admin.t("answers.last_withdrawal") if is_last_today else None,
    )
    return Question(text, [attempt.id, attempt.question, *attempt.derived_from], choices=choices, untrusted=True)
