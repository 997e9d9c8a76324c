"""A turn: Kith acting for one person in one place. It is immutable, and what it says goes into its unit of work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self

from adapters.common.inbound import own_words
from adapters.events import Account, Attachment, Command, Edit, Message, Outgoing, Press, Upload
from bot.core.context import UserContext
from bot.core.identity.models import LastChange, OpenQuestion, Person, Room
from bot.core.payloads import Payload, StoredPayload
from bot.core.questions.models import (
    ANSWER_IN_WORDS_WITHIN,
    Choice,
    Confirmation,
    PendingQuestion,
    StoredChoice,
    topic_of,
)
from bot.core.unit_of_work import QuestionWrite, UnitOfWork
from bot.infra.i18n import Language, Markup, Translator, escaped, shortened
from bot.infra.jobs import Job
from bot.infra.jobs.job import opaque
from bot.infra.jobs.outbox import OutboxMessage
from bot.infra.models import Image
from bot.infra.owned import new_id
from memory import Entry, LogMessage
from memory.types import Role

UserEvent = Message | Command | Edit | Press
LogDetails = dict[str, str | int | float]

_DELAYED = timedelta(minutes=1)
_SUBJECT_CHARACTERS = 80


class NotHandled(Exception):
    """A shortcut or a question finds that the message was not meant for it. Its transaction is rolled back."""


@dataclass(frozen=True)
class Turn(UserContext):
    work: UnitOfWork
    event: UserEvent | None = None  # None in a job
    text: str = ""  # the message, with what has been read from its attachments
    images: tuple[Image, ...] = ()
    by_voice: bool = False
    redirected_from: "Turn | None" = None
    request: str = ""  # a command, a press or words that a rule took, to be logged with what is said in answer
    is_logged: bool = True
    asked_at: datetime | None = None  # of the request that it carries on with, such as one that waited for approval
    language: Language | None = None  # in place of the person's, for what is said to a whole room

    @property
    def t(self) -> Translator:
        return Translator(self.language or self.person.language, self.to.platform)

    @property
    def unlogged(self) -> Self:
        """For codes, for what is being erased, and for pages and documents, whose words must reach no prompt."""
        return replace(self, is_logged=False)

    @property
    def origin(self) -> "Turn":
        """Where the person spoke, even if this turn answers somewhere else."""
        return self.redirected_from or self

    @property
    def account(self) -> Account:
        """The one that they spoke from, since a person may have two on one platform."""
        spoke_from = self.event.sender.key if self.event and self.event.place.platform == self.to.platform else None
        return next((each for each in self.person.accounts if each.key == spoke_from), super().account)

    @property
    def job(self) -> Job:
        return self.work.attempt.job

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self.event.attachments if isinstance(self.event, Message | Command) else ()

    @property
    def own_words(self) -> str:
        """The message, less what it forwards."""
        return own_words(self.text)

    @property
    def said_at(self) -> datetime:
        """After downtime or an approval, "tomorrow" and "in an hour" still count from when they were written."""
        now, at = self.now, self.asked_at or (self.event.at if self.event else None)
        return at.astimezone(now.tzinfo) if at and now - at > _DELAYED else now

    @property
    def concealed(self) -> bool:
        """The room did not see what the person typed."""
        return isinstance(self.event, Command) and self.event.concealed

    @property
    def entry(self) -> Entry | None:
        """The person's message in the log, once `log` has put it there."""
        return self.work.entries.get(self.scope)

    @property
    def derived_from(self) -> list[str]:
        return [self.entry.id] if self.entry else []

    def in_private_chat(self) -> Self:
        if self.room is None:
            return self
        return replace(self, to=self.account, room=None, redirected_from=self.origin, language=None)

    def in_room(self, room: Room) -> Self:
        return replace(self, to=room.place, room=room, redirected_from=None)

    def for_person(self, person: Person) -> Self:
        """A turn for someone else, in this room or else in their private chat. It commits with this one."""
        if person.id == self.person.id:
            return self
        to = self.to if self.room else person.account_on(self.to.platform)
        return replace(self, person=person, to=to, event=None, redirected_from=None)

    def privately_to(self, person: Person) -> Self:
        """Like `for_person`, but never in a room."""
        return self.in_private_chat().for_person(person)

    def say(
        self,
        text: str,
        *,
        derived_from: Sequence[str] | None = None,
        quotes: Iterable[str] = (),
        details: LogDetails | None = None,
        untrusted: bool = False,
        upload: Upload | None = None,
        ping: bool = False,
        about: str | None = None,
        rewrites: str | None = None,
        key: str | None = None,
        replaces: str | None = None,
        sealed: str | None = None,
    ) -> None:
        """Send a message at the next commit, and log it. Text that is not `Markup` is shown literally.

        With `derived_from` it is a reply, which a search can find. Any other message is a notice, and names what it
        `quotes`. Either is erased with any of those ids. For the other options, see `OutboxMessage`.
        """
        changes = {"upload": upload, "key": key or new_id(), "replaces": replaces}
        quotes, logged = list(quotes), None
        if derived_from is not None:
            logged = self.record("assistant", text, derived_from, details, untrusted)
        elif not rewrites:
            self._record_notice(text, quotes, {}, untrusted)
        self._post(self._outgoing(text, ping).model_copy(update=changes), logged, quotes, about, rewrites, sealed)

    def ask(
        self,
        text: str,
        *choices: Choice,
        on_reply: Payload | None = None,
        yes_or_no: bool = False,
        subject: str = "",
        stays_open: bool = False,
        derived_from: Sequence[str] | None = None,
        quotes: Sequence[str] = (),
        untrusted: bool = False,
        ping: bool = False,
        about: str | None = None,
        shared: bool = False,
        if_undelivered: Outgoing | None = None,
        logged_as: str = "",
    ) -> None:
        """Send a question, which is answered once: by one of the `choices`, or in words.

        The handler of `on_reply` is offered the person's next message, and raises `NotHandled` if it is no answer.
        With `yes_or_no`, a typed yes or no makes the first or second choice. The `subject` names the question if
        Kith has to return to it after another, and asking about the same subject again replaces it. `shared` buttons
        are never used up, and anyone in the room may press them. The log gets `logged_as` in the place of the text.
        """
        id, logged, notice = new_id(), None, None
        details: LogDetails = {"question": id, "buttons": " | ".join(each.label for each in choices)} if choices else {}
        if derived_from is not None:
            logged = self.record("assistant", text, derived_from, details, untrusted)
        elif logged_as:
            notice = self.work.add_to_log(self.scope, self._log_message(id, logged_as, "notice"))
        else:
            notice = self._record_notice(text, quotes, details, untrusted)
        request = [*self.derived_from, *filter(None, [logged, notice])]
        back_to = self.t("turn.back_to", subject=shortened(subject, _SUBJECT_CHARACTERS), question=text)
        asked_about = () if about else quotes  # a reminder's buttons last as long as the reminder does
        question = PendingQuestion(
            id=id,
            person=self.person.id,
            room=self.scope.room,
            derived_from=[
                *self.derived_from,
                *(derived_from or ()),
                *filter(None, [logged]),
                *asked_about,
            ],
            shown=self.work.shown if on_reply else [],
            choices=[StoredChoice.of(each.payload, label=each.label) for each in choices],
            on_reply=StoredPayload.of(on_reply) if on_reply else None,
            confirmation=Confirmation(asked_at=self.now, request=request) if yes_or_no else None,
            follow_up=back_to if on_reply else None,
            shared=shared,
        )
        listed_as = OpenQuestion(
            id=question.id,
            action=on_reply.stored_as if on_reply else "confirm",
            conversation=self.answers_in,
            until=self.now + ANSWER_IN_WORDS_WITHIN,
            topic=topic_of(self.answers_in, subject),
            stays_open=stays_open,
        )
        if choices or on_reply:
            self.work.add(QuestionWrite(self.person, question, listed_as if on_reply or yes_or_no else None))
        message = self._outgoing(text, ping).model_copy(update={"buttons": question.buttons})
        self._post(message, logged, quotes, about, if_undelivered=if_undelivered)

    def notice(self, text: Markup) -> Outgoing:
        """A message to this person here, for `if_undelivered`. It must quote nothing, since it cannot be erased."""
        return self._outgoing(text, ping=False)

    def not_found(self, wording: Markup) -> None:
        """A command says that it found nothing. Plain language that only looked like one goes on to the model.

        That does not hold for a lookup made privately from a room: the model's answer there would reveal its result.
        """
        if isinstance(self.event, Message) and self.redirected_from is None:
            raise NotHandled
        self.work.withdraw_change()
        self.say(wording)

    def note_change(self, cancelled: Sequence[tuple[str, str]] = ()) -> None:
        """Tell /undo that the person has changed something other than a fact. See `LastChange`."""
        asked_at, turn = self.event.at if self.event else self.now, opaque(self.job.key)
        self.work.add(LastChange(asked_at=asked_at, request=self.derived_from, turn=turn, cancelled=list(cancelled)))

    async def say_if_resumed(self) -> None:
        """For work on a file, which takes long enough for the pause after a kill to be noticed. It commits."""
        if self.job.taken_over:
            self.unlogged.say(self.t("turn.resumed"))
            await self.work.commit(self.work.flush)

    def record(
        self,
        role: Role,
        text: str,
        derived_from: Sequence[str],
        details: LogDetails | None = None,
        untrusted: bool = False,
    ) -> str:
        """Add something of Kith's own to the log, at the next commit. Returns its id."""
        message = self._log_message(
            new_id(),
            str(text),
            role,
            derived_from=tuple(dict.fromkeys([*(self.derived_from or self._record_request()), *derived_from])),
            shown=self.work.shown if text else (),
            recalled=self.work.recalled if text else (),
            details=details or {},
            untrusted=untrusted,
        )
        return self.work.add_to_log(self.scope, message)

    async def log(self, role: Role = "person", text: str | None = None) -> Entry | None:
        """Put the person's message in the log, once. Only the role `person` is learned from."""
        if self.entry is None and isinstance(self.event, Message | Command):
            self.work.entries[self.scope] = await self.log_event(self.event, self.text if text is None else text, role)
        return self.entry

    async def log_typed(self, text: str) -> Entry:
        """Like `log` for a command, but also for words that came by a form or from another program."""
        if entry := await self.log("command", text):
            return entry
        self.work.entries[self.scope] = await self.log_source(text)
        return self.work.entries[self.scope]

    async def log_source(self, text: str) -> Entry:
        """Log words of the person's that came in no message, with their name, zone and time, to learn from them."""
        said = self._log_message(new_id(), text, "command", speaker=self.person.name, at=self.said_at)
        return await self.work.log_now(self.scope, said.model_copy(update={"conversation": "pages"}))

    async def log_event(self, event: Message | Command, text: str, role: Role = "person") -> Entry:
        addressed = not isinstance(event, Message) or event.addressed
        message = self._log_message(
            event.message_id, text, role, at=event.at, speaker=self.person.name, addressed=addressed
        )
        return await self.work.log_now(self.scope, message)

    def _record_notice(self, text: str, quotes: Sequence[str], details: LogDetails, untrusted: bool) -> str | None:
        return self.record("notice", text, quotes, details, untrusted) if self.is_logged and text else None

    def _record_request(self) -> list[str]:
        """Only where it was seen: a room does not see a concealed command, nor a private chat what a room was asked."""
        event = self.event
        if not (self.request and self.is_logged and event) or self.redirected_from or (self.room and self.concealed):
            return []
        id = event.id if isinstance(event, Press) else event.message_id
        message = self._log_message(id, self.request, "command", at=event.at, speaker=self.person.name)
        return [self.work.add_to_log(self.scope, message)]

    def _outgoing(self, text: str, ping: bool) -> Outgoing:
        pinged = self.account if ping and self.room else None
        reply_url = self.event.reply_url if self.event and self.event.place == self.to else None
        return Outgoing(
            key=new_id(), to=self.to, text=escaped(text), addressee=self.account, ping=pinged, reply_url=reply_url
        )

    def _post(
        self,
        message: Outgoing,
        logged: str | None,
        quotes: Iterable[str],
        about: str | None,
        rewrites: str | None = None,
        sealed: str | None = None,
        if_undelivered: Outgoing | None = None,
    ) -> None:
        """A message that is `logged` goes when its entry does."""
        has_fallbacks = about or if_undelivered or self.origin.room or message.replaces
        sources = [logged] if logged else list(dict.fromkeys(quotes))
        outgoing = OutboxMessage(
            message=message,
            person=self.person.id,
            room=self.scope.room,
            derived_from=sources,
            shown=[] if logged else self.work.shown,
            if_erased=self.t("turn.answer_erased") if sources and self.event else None,
            about=about,
            otherwise=(*self._fallbacks(message), *filter(None, [if_undelivered])) if has_fallbacks else (),
            rewrites=rewrites,
            sealed=sealed,
        )
        self.work.add(outgoing)

    def _fallbacks(self, message: Outgoing) -> tuple[Outgoing, ...]:
        """A private message may go to the person's other private chats. A room hears at most that there was one."""
        if message.replaces:  # someone may have deleted the draft
            return (message.model_copy(update={"replaces": None}),)
        if self.room:
            return ()
        accounts = [account for account in self.person.accounts if account.platform != self.to.platform]
        reachable = [account for account in accounts if account.platform in self.settings.platforms]
        fallbacks = [message.model_copy(update={"to": account, "addressee": account}) for account in reachable]
        if self.origin.room and self.origin.event:
            notice = self.t("turn.open_private_chat", name=self.person.name)
            fallbacks.append(self.origin._outgoing(notice, ping=False))
        return tuple(fallbacks)

    def _log_message(self, message_id: str, text: str, role: Role, **more: Any) -> LogMessage:
        return LogMessage(
            conversation=self.conversation,
            message_id=message_id,
            text=text,
            role=role,
            zone=self.zone,
            cleared=self.cleared,
            **more,
        )
