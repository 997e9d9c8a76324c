"""Takes back a reply that has had a thumbs-down. Call its methods in a transaction."""

from dataclasses import dataclass
from datetime import timedelta

from adapters.channel import DeletesMessages
from bot.core import Turn, say
from bot.core.services.people.visibility import VisibilityService
from bot.core.speaking import outgoing_text
from bot.core.turn_log import log_own_entry
from bot.features.answers import formatting
from bot.features.answers.repository import AnswerAttemptRepository
from bot.features.answers.service import AnswerService
from bot.features.answers.tracking import QuestionTracker
from bot.infra.jobs.outbox import Channels, Outbox, OutboxMessage
from memory.memory import Memory

_MOST_BY_A_MEMBER = 3  # This limit and the next count a room's withdrawals of the last day.
_MOST_NOTICES = 10


@dataclass
class Withdrawals:
    attempts: AnswerAttemptRepository
    service: AnswerService
    tracker: QuestionTracker
    visibility: VisibilityService
    outbox: Outbox
    channels: Channels
    memory: Memory

    async def withdraw(self, turn: Turn, id: str, message_id: str) -> None:
        """The turn is in the reply's room and thread. The source stays, and only an admin can remove it."""
        room = turn.room
        attempt = await self.attempts.in_room(room.id, id) if room else None
        if room is None or attempt is None or attempt.withdrawn_at:
            if turn.event:  # A reaction needs no answer, but a message or a press does.
                say(turn, turn.t("answers.settled"))
            return
        since = turn.now - timedelta(days=1)
        is_past_limit = await self.attempts.count_withdrawn(room.id, since, turn.person.id) >= _MOST_BY_A_MEMBER
        if is_past_limit and not await self.service.membership.administers(turn, room):
            say(turn.in_private_chat(), turn.t("answers.too_many_withdrawn", limit=_MOST_BY_A_MEMBER, room=room.title))
            return
        earlier = await self.attempts.count_withdrawn(room.id, since)
        await self.attempts.save(
            attempt.model_copy(update={"withdrawn_by": [turn.person.id], "withdrawn_at": turn.now})
        )
        note = outgoing_text(turn, turn.t("answers.withdrawn")).model_copy(update={"reply_to": message_id})
        if isinstance(self.channels.get(turn.to.platform), DeletesMessages):
            await self.outbox.unsend(turn.to, message_id, if_refused=OutboxMessage(message=note))
        else:
            await self.outbox.post(OutboxMessage(message=note))
        # The reply is still in the window, where the agent would otherwise take it for true.
        log_own_entry(turn, "notice", "[Kith withdrew its answer, which was marked as wrong.]")
        await self.tracker.plan_digests(turn)
        for admin in map(turn.privately_to, await self.service.admins(room) if earlier < _MOST_NOTICES else ()):
            scope = await self.visibility.scope_of_one(admin, room)
            if scope.may_show(room.id, attempt.at, ()):  # A newcomer is not told of talk that is hidden from them.
                question = next(iter(await self.memory.log.get(scope, [attempt.question])), None)
                is_last = earlier + 1 == _MOST_NOTICES
                say(admin, formatting.withdrawal(admin, turn.person, room, attempt, question, is_last_today=is_last))

    async def uphold(self, room: str, id: str) -> bool:
        """Lets the source answer that question again. Returns False if the reply has been erased."""
        if attempt := await self.attempts.in_room(room, id):
            await self.attempts.save(attempt.model_copy(update={"is_upheld": True}))
        return attempt is not None
