"""Says a reply in a turn: it is logged and posted to the outbox when the turn next commits."""

from contextlib import nullcontext
from dataclasses import replace

from adapters.events import Message, Outgoing
from bot.core.identity.models import OpenQuestion
from bot.core.payloads import StoredPayload, UndoChange
from bot.core.questions.models import Confirmation, PendingQuestion, StoredChoice, topic_of
from bot.core.replies import Choice, Delivery, Question, Reply
from bot.core.turn import NotHandled, Turn
from bot.core.turn_log import log_own_entry, log_placeholder
from bot.core.unit_of_work import QuestionWrite
from bot.infra.i18n import Markup, escaped, paragraphs, shortened
from bot.infra.jobs.outbox import OutboxMessage, in_private_chat
from bot.infra.owned import new_id
from memory.types import Role

_SUBJECT_CHARACTERS = 80
_AS_NEW_MESSAGE = Delivery()


def say(turn: Turn, reply: Reply | str, delivery: Delivery = _AS_NEW_MESSAGE) -> None:
    reply = Reply(reply) if isinstance(reply, str) else reply
    if reply.undoable:
        reply = _with_undo_button(turn, reply) if turn.cause == "request" else replace(reply, undoable=False)
    with turn.work.replacing((turn.scope, reply.describes)) if reply.describes else nullcontext():
        _say(turn, reply, delivery)


def _with_undo_button(turn: Turn, reply: Reply) -> Question:
    question = reply if isinstance(reply, Question) else Question(**vars(reply))
    button = Choice(turn.t("shared.undo"), UndoChange(step=turn.step, tool_call=turn.tool_call))
    return replace(question, choices=[*question.choices, button])


def _say(turn: Turn, reply: Reply, delivery: Delivery) -> None:
    id = new_id()
    entry = None if delivery.progress_of else _log(turn, reply, id)
    changes: dict[str, object] = {"key": delivery.key or id, "upload": reply.upload, "replaces": delivery.draft}
    changes["reply_to"] = delivery.reply_to
    if isinstance(reply, Question) and (reply.choices or reply.on_reply):
        # A message that is edited in place keeps its buttons.
        changes["buttons"] = _open_question(turn, reply, delivery.progress_of or id, entry, delivery).buttons
    message = outgoing_text(turn, _with_outage_note(turn, reply.text), ping=delivery.ping).model_copy(update=changes)
    # A searchable reply is erased through its log entry, which names its sources.
    derived_from = [entry] if entry and reply.searchable else list(dict.fromkeys(reply.derived_from))
    turn.work.add(
        OutboxMessage(
            message=message,
            person=turn.person.id,
            room=turn.scope.room,
            entry=entry,
            derived_from=derived_from,
            shown=[] if reply.searchable else turn.work.shown,
            if_erased=turn.t("turn.answer_erased") if derived_from and turn.event else None,
            about=delivery.reminder,
            otherwise=_fallbacks(turn, message, delivery),
            rewrites=delivery.progress_of,
            sealed=delivery.sealed,
            version_of=reply.version_of,
        )
    )


def say_not_found(turn: Turn, text: Markup) -> None:
    """Says that a command found nothing. For plain words it raises `NotHandled`, so that the model gets them.

    A lookup that was made privately from a room never does, since the model's answer there would reveal its result.
    """
    if isinstance(turn.event, Message) and turn.redirected_from is None:
        raise NotHandled
    say(turn, with_hidden_note(turn, text))


def with_hidden_note(turn: Turn, text: Markup) -> Markup:
    return paragraphs(text, turn.t("turn.history_hidden") if turn.hides_history else None)


async def say_if_resumed(turn: Turn) -> None:
    """Tells the person if their job was taken over from a process that died, since they have waited. It commits."""
    if turn.work.job.taken_over:
        say(turn.unlogged, turn.t("turn.resumed"))
        await turn.work.commit(turn.work.flush)


def outgoing_text(turn: Turn, text: str, *, ping: bool = False) -> Outgoing:
    """Returns a message to the turn's person. It is not logged and cannot be erased, so it must quote nothing."""
    return Outgoing(
        key=new_id(),
        to=turn.to,
        text=escaped(text),
        addressee=turn.account,
        ping=turn.account if ping and turn.room else None,
        reply_url=turn.event.reply_url if turn.event and turn.event.place == turn.to else None,
    )


def _with_outage_note(turn: Turn, text: str) -> str:
    if not (turn.work.unanswered_platform and (turn.event or turn.is_scheduled)):
        return text
    return paragraphs(text, turn.t("turn.rooms_left_out", service=turn.work.unanswered_platform.title()))


def _log(turn: Turn, reply: Reply, id: str) -> str | None:
    """Returns the id of the reply's log entry, if it gets one."""
    details = dict(reply.details)
    if isinstance(reply, Question) and reply.logged_as:
        return log_placeholder(turn, id, reply.logged_as)
    # A confirmation that has only its Undo button asks nothing, so no later message is taken as its answer.
    if isinstance(reply, Question) and len(reply.choices) > reply.undoable:
        details |= {"question": id, "buttons": " | ".join(choice.label for choice in reply.choices)}
    if not (reply.searchable or (turn.is_logged and reply.text)):
        return None
    role: Role = "assistant" if reply.searchable else "notice"
    return log_own_entry(turn, role, reply.text, reply.derived_from, details, reply.untrusted)


def _open_question(turn: Turn, question: Question, id: str, entry: str | None, delivery: Delivery) -> PendingQuestion:
    entries = [entry] if entry else []
    # A reminder's buttons last as long as the reminder does, even if its sources are erased.
    quoted = () if delivery.reminder else question.derived_from
    confirmation = Confirmation(asked_at=turn.now, request=[*turn.derived_from, *entries])
    subject = shortened(question.subject, _SUBJECT_CHARACTERS)
    follow_up = turn.t("turn.back_to", subject=subject, question=question.text) if subject else escaped(question.text)
    pending = PendingQuestion(
        id=id,
        person=turn.person.id,
        room=turn.scope.room,
        derived_from=[*turn.derived_from, *quoted, *(entries if question.searchable else ())],
        shown=turn.work.shown if question.on_reply else [],
        choices=[StoredChoice.of(choice.payload, label=choice.label) for choice in question.choices],
        on_reply=StoredPayload.of(question.on_reply) if question.on_reply else None,
        confirmation=confirmation if question.yes_or_no else None,
        follow_up=follow_up if question.on_reply else None,
        asked_at=turn.now,
        drawn_from=list(turn.drawn_from),
        shared=question.shared,
    )
    listed_as = OpenQuestion(
        id=id,
        action=question.on_reply.stored_as if question.on_reply else "confirm",
        conversation=turn.answers_in,
        until=turn.now + question.takes_words_for,
        topic=topic_of(turn.answers_in, question.subject),
        stays_open=question.stays_open,
    )
    turn.work.add(QuestionWrite(pending, listed_as if question.on_reply or question.yes_or_no else None))
    return pending


def _fallbacks(turn: Turn, message: Outgoing, delivery: Delivery) -> tuple[Outgoing, ...]:
    """Returns what is sent instead, in this order, if the platform refuses the message."""
    if message.replaces:  # Someone may have deleted the message that showed the streamed draft.
        return (message.model_copy(update={"replaces": None}),)
    fallbacks = []
    if turn.room is None and (delivery.reminder or delivery.if_undelivered or turn.origin.room):
        for account in turn.person.accounts:
            if account.platform != turn.to.platform and account.platform in turn.settings.platforms:
                fallbacks.append(in_private_chat(message, account))
        if turn.origin.room and turn.origin.event:  # The room hears only that there was a private message.
            fallbacks.append(outgoing_text(turn.origin, turn.t("turn.open_private_chat", name=turn.person.name)))
    elif turn.room and delivery.or_in_private:
        fallbacks.append(in_private_chat(message, turn.account))
    return (*fallbacks, *filter(None, [delivery.if_undelivered]))
