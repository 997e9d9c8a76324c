"""Answers requests for a change, and makes the changes that were approved or passed on from a narrower room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import EventBus, PersonRepository, Reply, Scheduler, Turn, say
from bot.core.context import Address
from bot.core.events import RequestDeclined
from bot.core.identity.repository import RoomRepository
from bot.core.payloads import StoredPayload
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.formatting import thing_name
from bot.core.services.shared.models import AnswerRequest, ApplyApproved, ApplyPassedOn, PassOnChange, SeveralChanges
from bot.core.services.shared.repository import ChangeRequestRepository
from bot.core.services.shared.service import REQUESTS_KEPT, SharedThingService
from bot.core.turn_log import log_request
from bot.infra.jobs import pools
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from memory.memory import Memory


@dataclass
class RequestHandlers:
    shared: SharedThingService
    requests: ChangeRequestRepository
    membership: MembershipService
    people: PersonRepository
    rooms: RoomRepository
    scheduler: Scheduler
    plugins: PluginRegistry
    memory: Memory
    outbox: Outbox
    events: EventBus

    async def answer(self, turn: Turn, button: AnswerRequest) -> None:
        asker = await self.people.get(button.asker)
        request = await self.requests.get(asker.id, button.id) if asker else None
        room = await self.rooms.get(request.room) if request else None
        if not (asker and request and room) or asker.removed or request.status != "open":
            return say(turn, turn.t("shared.request_gone"))
        await self.shared.require(turn, request.thing)
        request.status = "approved" if button.approve else "declined"
        await self.requests.save(request, keep=REQUESTS_KEPT)
        await self.shared.record_irreversible(turn, "answer_to_request")
        if button.approve:
            job = ApplyApproved(id=request.id, approver=turn.person.id)
            await self.scheduler.enqueue(request.asked_in, _lane(room.id, asker.id), job, pool=pools.TIMED)
        else:
            await self.events.publish(RequestDeclined(turn, request.payload))
            theirs = turn.privately_to(asker)
            text = theirs.t("shared.declined", room=room.title, thing=thing_name(theirs, request.thing))
            say(theirs, Reply(text, [request.id]))
        return say(turn, turn.t("shared.you_approved" if button.approve else "shared.you_declined", name=asker.name))

    async def apply_approved(self, turn: Turn, job: ApplyApproved) -> None:
        request, approver = await self.requests.get(turn.person.id, job.id), await self.people.get(job.approver)
        if request is None or approver is None:  # An erasure has taken the request, or its approver.
            return
        for message in await self.memory.log.get(turn.scope, request.derived_from[:1]):
            if message.person == turn.person.id:
                turn.work.entries[turn.scope] = message
        turn.work.note_shown(request.shown)
        say(turn, turn.t("shared.approved", approver=approver.name, name=turn.person.name))
        await self._apply(replace(turn, approved_by=approver, asked_at=request.at), request.payload, request.words)

    async def pass_on(self, turn: Turn, button: PassOnChange) -> None:
        room = await self.rooms.get(button.room)
        if room is None or room.admitted is False or not await self.membership.includes(room, turn.person):
            return say(turn, turn.t("shared.left_room"))
        there = Address(person=turn.person.id, to=room.place, room=room.id)
        await self.scheduler.enqueue(
            there, _lane(room.id, turn.person.id), ApplyPassedOn(**dict(button)), pool=pools.TIMED
        )
        return say(turn, turn.t("shared.passing_on", room=room.title))

    async def apply_passed_on(self, turn: Turn, job: ApplyPassedOn) -> None:
        async def send_with_name(outgoing: OutboxMessage) -> bool:
            if outgoing.room != job.room:
                return False
            text = f"{turn.t('shared.passed_on', name=turn.person.name)} {outgoing.message.text}"
            await self.outbox.post(_with_text(outgoing, text))
            return True

        with turn.work.diverting(send_with_name):
            await self._apply(turn, job.payload, job.words)

    async def apply_several(self, turn: Turn, changes: SeveralChanges) -> None:
        with turn.work.as_one_commit():
            for step in changes.steps:
                await self.plugins.actions[step.action].invoke(turn, step.arguments)
        for message in _run_together(turn.work.take_messages()):
            turn.work.add(message)

    async def _apply(self, turn: Turn, payload: StoredPayload, words: str) -> None:
        turn = replace(turn, cause="request")
        if words and not turn.derived_from:  # The new words need a source here, through which they can be erased.
            await log_request(turn, words)
        await self.plugins.actions[payload.action].invoke(turn, payload.arguments)


def _run_together(messages: Sequence[OutboxMessage]) -> list[OutboxMessage]:
    """Joins each message that has no buttons to the next one for the same reader."""
    joined: list[OutboxMessage] = []
    for message in messages:
        for earlier in joined:
            if (earlier.person, earlier.room) == (message.person, message.room) and not earlier.message.buttons:
                joined.remove(earlier)
                sources = [*earlier.derived_from, *message.derived_from]
                text = "\n".join(dict.fromkeys([earlier.message.text, message.message.text]))
                message = _with_text(message, text).model_copy(update={"derived_from": sources})
                break
        joined.append(message)
    return joined


def _with_text(outgoing: OutboxMessage, text: str) -> OutboxMessage:
    return outgoing.model_copy(update={"message": outgoing.message.model_copy(update={"text": text})})


def _lane(room: str, person: str) -> str:
    """A job waits for as long as its person is shut out, and must not hold up anyone else's."""
    return f"shared:{room}:{person}"
