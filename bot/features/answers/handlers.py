"""/answers and /unanswered, their buttons, the digest, and what a thumb sets off."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from adapters.events import Command, Message, Press
from bot.core import Reply, Room, Turn, log_message, say
from bot.core.events import KithMentioned, MessagesOverheard, ReactionAdded
from bot.core.identity.repository import RoomRepository
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.ports import RoomListening, SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.services.shared.models import Fields
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.answers import formatting, signals
from bot.features.answers.listing import QuestionLister
from bot.features.answers.models import (
    ATTEMPT,
    ConsiderMessages,
    DecideAnswer,
    Exchange,
    RoomAnswer,
    SendProposal,
    SendQuestionDigest,
    UpholdReply,
    WithdrawReply,
)
from bot.features.answers.replying import ReplyHandlers
from bot.features.answers.repository import RoomAnswerRepository
from bot.features.answers.service import AnswerService
from bot.features.answers.sources import SourceFinder
from bot.features.answers.tracking import QuestionTracker
from bot.features.answers.withdrawing import Withdrawals
from bot.infra.i18n import paragraphs, shortened
from bot.infra.jobs import Postpone
from bot.infra.jobs.sent import SentRepository
from bot.infra.models import Models
from memory.memory import Memory

Outcome = Callable[[], Awaitable[Reply]]
"""Work for a transaction, which returns what to tell the person."""

_NUMBER = re.compile(r"(?i)(?:#|no\.?|第)? ?(\d+) ?条?")
_ACTIONS = {"列表": "list", "采纳": "accept", "删除": "remove", "": "status"}
_ACTIONS |= dict.fromkeys(ON_WORDS, "on") | dict.fromkeys(OFF_WORDS, "off")


@dataclass
class AnswerHandlers:
    service: AnswerService
    replies: ReplyHandlers
    tracker: QuestionTracker
    withdrawals: Withdrawals
    lister: QuestionLister
    sources: SourceFinder
    answers: RoomAnswerRepository
    listening: RoomListening
    reading: ReadingService
    shared: SharedThingService
    membership: MembershipService
    visibility: VisibilityService
    rooms: RoomRepository
    sent: SentRepository
    models: Models
    memory: Memory

    async def command(self, turn: Turn, arguments: str) -> None:
        word, rest, *_ = (*arguments.split(maxsplit=1), "", "")
        outcome = await self.prepare(turn, _ACTIONS.get(word.lower(), word.lower()), rest)

        async def work() -> None:
            say(turn, await outcome())

        await turn.work.commit_and_finish(work)

    async def prepare(self, turn: Turn, action: str, words: str) -> Outcome:
        """Does the slow part of an action. Raises `NotAllowed` if it cannot be done."""
        if (room := turn.room) is None:
            rooms = [room for room in await self.membership.rooms_here(turn) if room.answers_unasked]
            is_about_the_list = action in ("status", "list") or _NUMBER.fullmatch(words)
            if len(rooms) != 1 or not is_about_the_list:
                raise NotAllowed(turn.t("answers.in_private"))
            return await self.prepare(turn.in_room(rooms[0]), action, words)
        if action not in ("status", "on", "off", "list", "accept", "remove") or (words and action in ("on", "off")):
            raise NotAllowed(turn.t("answers.unknown", words=shortened(f"{action} {words}", 60)))
        if action not in ("status", "list"):
            await self.shared.require_admin(turn, room, even_if_trusted=True)
        exchange = await self._meant(turn, room, action, words) if action in ("accept", "remove") else None
        approved = await self.sources.approved(turn, room) if action in ("status", "on") else None
        listen = await self.listening.prepare_start(turn, room) if action == "on" and not room.listening else None

        async def outcome() -> Reply:
            if exchange:
                return formatting.decided(turn, await self.service.decide(turn, exchange, action == "accept"))
            if action == "list":
                return formatting.answer_list(turn, await self.service.listed(turn, room), _page(turn, words))
            now = await listen() if listen else room
            now = now if action == "status" else await self.service.switch(turn, now, on=action == "on")
            status = formatting.status(turn, now, approved, has_model=self.models.can.reason)
            return Reply(paragraphs(status, turn.t("answers.how") if action == "status" else None))

        return outcome

    async def restore(self, turn: Turn, _: SharedThing, fields: Fields) -> None:
        """The room is always told whether Kith answers unasked, wherever the change is undone from."""
        assert turn.room
        room = await self.rooms.update(await self.rooms.get(turn.room.id) or turn.room, **fields)
        say(turn, formatting.status(turn, room, None, has_model=self.models.can.reason))

    async def unanswered(self, turn: Turn, words: str) -> None:
        for reply in await self.waiting_questions(turn, _page(turn, words)):
            say(turn, reply)

    async def waiting_questions(self, turn: Turn, page: int) -> list[Reply]:
        rooms = [room for room in await self.membership.rooms_here(turn) if room.answers_unasked]
        reports = [await self.lister.report(turn, room) for room in rooms]
        replies = [formatting.questions(turn, each, has_model=self.models.can.reason, page=page) for each in reports]
        return replies or [Reply(turn.t("answers.not_tracked"))]

    async def send_digest(self, turn: Turn, job: SendQuestionDigest) -> None:
        room = await self.rooms.get(job.room)
        if not (room and room.answers_unasked) or turn.person.is_silent or not await self._runs(turn, room):
            return
        if wait := NotificationPreferences.of(turn).after_quiet_hours(now := turn.now) - now:
            raise Postpone(wait.total_seconds())
        report = await self.lister.report(turn, room, job.since)
        if report.has_news:
            say(turn, formatting.questions(turn, report, has_model=self.models.can.reason))

    async def send_proposal(self, turn: Turn, job: SendProposal) -> None:
        room, answer = await self.rooms.get(job.room), await self.answers.in_room(job.room, job.id)
        if room and answer and answer.state == "proposed" and await self._runs(turn, room):
            for exchange in await self.sources.exchanges(await self.visibility.scope_of_one(turn, room), [answer]):
                say(turn, formatting.proposal(turn, room, exchange))

    async def decide(self, turn: Turn, button: DecideAnswer) -> None:
        room = await self._administered(turn, button.room)
        answer = await self.answers.in_room(room.id, button.id)
        found = await self.sources.exchanges(await self.visibility.scope_of_one(turn, room), [answer] if answer else [])
        if not found or found[0].record.state != button.state:
            return say(turn, turn.t("answers.settled"))
        return say(turn, formatting.decided(turn, await self.service.decide(turn, found[0], button.accept)))

    async def uphold(self, turn: Turn, button: UpholdReply) -> None:
        room = await self._administered(turn, button.room)
        is_upheld = await self.withdrawals.uphold(room.id, button.attempt)
        say(turn, turn.t("answers.upheld" if is_upheld else "answers.settled"))

    async def withdraw(self, turn: Turn, button: WithdrawReply) -> None:
        if isinstance(turn.event, Press):
            return await self.withdrawals.withdraw(turn, button.attempt, turn.event.message_id)
        return say(turn, turn.t("answers.how_to_withdraw"))  # A typed label does not say which message has the button.

    async def on_overheard(self, heard: MessagesOverheard) -> None:
        if heard.turn.room and heard.turn.room.answers_unasked:
            await self.replies.consider_soon(heard.turn, heard.entries)

    async def consider(self, turn: Turn, job: ConsiderMessages) -> None:
        if not (turn.room and turn.room.answers_unasked):
            return
        entries = await self.memory.log.get(turn.scope, job.entries)
        for asker in {entry.person for entry in entries if signals.THUMBS_UP.fullmatch(entry.text)}:
            await turn.work.commit(partial(self.tracker.review_thumbs_up, turn, asker))
        if self.models.can.reason:
            await self.replies.consider(turn, turn.room, entries)
        else:
            await turn.work.commit_and_finish(partial(self.tracker.guess, turn, entries))

    async def on_reaction(self, reaction: ReactionAdded) -> None:
        turn, attempt = reaction.turn, reaction.message.details.get(ATTEMPT)
        if attempt and signals.THUMBS_DOWN.fullmatch(reaction.emoji):
            await self.withdrawals.withdraw(turn, str(attempt), reaction.message_id)
        elif turn.room and turn.room.answers_unasked and signals.THUMBS_UP.fullmatch(reaction.emoji):
            await self.tracker.review_thumbs_up(turn, turn.person.id)

    async def on_mention(self, mention: KithMentioned) -> None:
        """A thumbs-down that is typed in reply counts like the reaction."""
        turn, event = mention.turn, mention.turn.event
        if not (isinstance(event, Message) and event.reply_to and signals.THUMBS_DOWN.fullmatch(turn.text)):
            return await self.replies.answer_mention(mention)
        id = event.reply_to.message_id
        entry = await self.sent.entry_of(turn.scope, turn.to.platform, id)
        for reply in await self.memory.log.of_ids(turn.scope, [entry] if entry else []):
            if attempt := reply.details.get(ATTEMPT):
                await turn.work.commit_and_finish(partial(self.withdrawals.withdraw, turn, str(attempt), id))
        return None

    async def _meant(self, turn: Turn, room: Room, action: str, words: str) -> Exchange:
        """Finds the answer with a number, or in the message that is replied to. Other words are the answer itself."""
        await self.reading.catch_up(turn)
        if number := _NUMBER.fullmatch(words):
            for exchange in await self.service.listed(turn, room):
                if str(exchange.record.number) == number[1]:
                    return exchange
            raise NotAllowed(turn.t("answers.no_such_number", number=shortened(number[1], 20)))
        replied = turn.event.reply_to if isinstance(turn.event, Message | Command) else None
        said = await self.memory.log.of_message(turn.scope, None, replied.message_id) if replied else []
        said = await self.memory.log.get(turn.scope, [each.id for each in said if each.role == "person"])
        message = next((each for each in said if not each.superseded), None)
        if action == "accept" and words and (own := await log_message(turn, "person", words)):
            return Exchange(RoomAnswer.of(message, [own]), message, [own])
        known = await self.answers.with_message(room.id, message.id) if message else []
        known = [each for each in known if action == "accept" or each.state in ("accepted", "proposed")]
        if found := await self.sources.exchanges(turn.scope, known):
            return found[0]
        if action == "accept" and message and not await self.tracker.is_question(message):
            return Exchange(RoomAnswer.of(None, [message]), None, [message])
        raise NotAllowed(turn.t(f"answers.what_to_{action}"))

    async def _runs(self, turn: Turn, room: Room) -> bool:
        return await self.membership.administers(turn, room) and await self.membership.is_member(turn, room)

    async def _administered(self, turn: Turn, id: str) -> Room:
        """The person may have ceased to be an admin since the button was sent."""
        if (room := await self.rooms.get(id)) is None or not await self._runs(turn, room):
            raise NotAllowed(turn.t("answers.admins_only"))
        return room


def _page(turn: Turn, words: str) -> int:
    if words and not (words.isdecimal() and len(words) < 6 and int(words)):
        raise NotAllowed(turn.t("answers.bad_page", words=shortened(words, 60)))
    return int(words or 1)
