"""/tell, /ask and /block, and a receiver's buttons."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.core import (
    Choice,
    Dismiss,
    NotHandled,
    Person,
    PersonRepository,
    Phrases,
    Question,
    Reply,
    Turn,
    log_message,
    say,
    say_not_found,
)
from bot.core.identity.models import Contact
from bot.core.phrases import OFF_WORDS
from bot.core.ports import Polls
from bot.core.services.people.names import people_named
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Block, StartAnswer, Unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.messages import formatting
from bot.features.messages.models import LONGEST_MESSAGE, SendMessage, WrittenAnswer
from bot.features.messages.service import MessageService

TELL_PHRASES = Phrases(
    (r"(?:tell|message) (?!me\b|us\b)(.+?)(?: that(?= (?:i|we|the|he|she|it|they)\b)(.+))?", r"\1\2"),
    (r"let (?!me\b|us\b)(.{1,40}?) know(?: that)? (.+)", r"\1: \2"),
    (r"(?:告诉|转告)(?!我[，,：: 们])(.{1,12}?)[，,：: ]+(.+)", r"\1: \2"),
)
ASK_PHRASES = Phrases((r"ask (?!me\b|us\b)(.+?)(?:,? and (?:tell me|let me know))?", r"\1"))
_ANSWER_WITHIN = timedelta(minutes=15)


@dataclass
class MessageHandlers:
    service: MessageService
    reach: ReachService
    people: PersonRepository
    polls: Polls

    async def tell(self, turn: Turn, words: str, *, asks: bool = False) -> None:
        if not words:
            return say(turn, turn.t("messages.how"))
        try:
            readings = [reading for reading in await self.reach.split(turn, words) if reading.text]
        except Unreachable as refusal:
            return say_not_found(turn, why_unreachable(turn, refusal))
        if not readings:
            return say_not_found(turn, turn.t("messages.how"))
        turn = turn.in_private_chat() if turn.concealed else turn
        if not readings[0].is_a_guess:
            return await self._send(turn, readings[0].contacts, readings[0].text, asks=asks)

        async def ask() -> None:
            await log_message(turn, "command", turn.request or turn.text)
            say(turn, formatting.which_receivers(turn, readings, asks=asks))

        return await turn.work.commit_and_finish(ask)

    async def send_chosen(self, turn: Turn, chosen: SendMessage) -> None:
        contacts = [contact for to in chosen.to if (contact := await self.reach.still_shares(turn.person, to))]
        if len(contacts) < len(chosen.to):
            return say(turn, turn.t("messages.out_of_reach"))

        async def send() -> None:
            say(turn, await self.send(turn, contacts, chosen.text, asks=chosen.asks, sources=chosen.derived_from))

        return await turn.work.commit_and_finish(send)

    async def send(
        self, turn: Turn, contacts: Sequence[Contact], text: str, *, asks: bool, sources: Sequence[str] = ()
    ) -> Reply:
        """Returns what to tell the sender. Call it in a transaction."""
        if len(text) > LONGEST_MESSAGE:
            return formatting.too_long(turn)
        sources = [*sources, *turn.derived_from]
        if asks:
            return await self.polls.ask(turn, contacts, text, sources)
        return formatting.passed_on(turn, await self.service.pass_on(turn, contacts, text, sources))

    async def start_answer(self, turn: Turn, button: StartAnswer) -> None:
        if contact := await self._sender(turn, button):
            text = turn.t("messages.write_it", name=contact.person.name)
            cancel = Choice(turn.t("turn.cancel"), Dismiss())
            say(turn, Question(text, choices=[cancel], on_reply=WrittenAnswer(sender=button.sender, asked_at=turn.now)))

    async def answer(self, turn: Turn, answer: WrittenAnswer) -> None:
        """Passes an answer on, unless it comes so late that it is more likely meant for Kith."""
        if turn.now - answer.asked_at > _ANSWER_WITHIN or not turn.text.strip():
            raise NotHandled
        if contact := await self._sender(turn, answer):
            await self._send(turn, [contact], turn.text.strip())

    async def block(self, turn: Turn, words: str) -> None:
        first, _, rest = words.partition(" ")
        blocked = list((await self.reach.blocked_by(turn.person)).values())
        matching = people_named(rest.strip("@ "), blocked) if rest else blocked
        if first.lower() in OFF_WORDS and len(matching) == 1:
            await turn.work.commit_and_finish(lambda: self._set_blocked(turn, matching, blocked=False))
        elif first.lower() in ("", *OFF_WORDS):
            say(turn, formatting.blocked_people(turn, blocked))
        else:
            try:
                senders = [contact.person for contact in await self.reach.resolve(turn, words)]
                await turn.work.commit_and_finish(lambda: self._set_blocked(turn, senders, blocked=True))
            except Unreachable as refusal:
                say(turn, why_unreachable(turn, refusal))

    async def block_chosen(self, turn: Turn, button: Block) -> None:
        if sender := await self.people.get(button.sender):
            await self._set_blocked(turn, [sender], blocked=True)

    async def _set_blocked(self, turn: Turn, senders: Sequence[Person], *, blocked: bool) -> None:
        for sender in senders:
            await self.service.set_blocked(turn, sender, blocked=blocked)
            say(turn, turn.t("reach.blocked" if blocked else "reach.unblocked", name=sender.name))

    async def _sender(self, turn: Turn, about: StartAnswer | WrittenAnswer) -> Contact | None:
        if (contact := await self.reach.still_shares(turn.person, about.sender)) is None:
            say(turn, turn.t("messages.out_of_reach"))
        return contact

    async def _send(self, turn: Turn, contacts: Sequence[Contact], text: str, *, asks: bool = False) -> None:
        async def send() -> None:
            await log_message(turn, "command", turn.request or turn.text)
            say(turn, await self.send(turn, contacts, text, asks=asks))

        await turn.work.commit_and_finish(send)
