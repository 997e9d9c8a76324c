"""Tells a room's admins how many things of which kinds an erasure has taken from it. It names no words and nobody."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from adapters.events import Outgoing
from bot.core import Payload, PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.core.services.data_changes.models import Forgetting
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import bullets, paragraphs, wording
from bot.infra.jobs import JobAttempt, Postpone, Queue, pools
from bot.infra.jobs.holds import HoldRepository
from bot.infra.jobs.job import opaque
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.owned import new_id
from memory import Erasure
from memory.memory import Memory

_WHILE_PLATFORM_IS_AWAY = 60


class TellAdmins(Payload):
    stored_as = "data.tell_admins"

    room: str
    counts: dict[str, int]
    asked_by: str
    admins: list[str] | None = None  # This is None if the platform did not answer when the erasure began.


@dataclass
class AdminNotices:
    memory: Memory
    membership: MembershipService
    people: PersonRepository
    rooms: RoomRepository
    holds: HoldRepository
    queue: Queue
    outbox: Outbox
    turns: TurnFactory

    async def prepare(self, change: Forgetting, erasures: Mapping[str, Erasure | None]) -> None:
        """Queues the notices, which wait until the erasure is done. If this is run again, the first counts hold."""
        if change.asked_by is None:
            return
        taken = defaultdict[str, Counter[str]](Counter)
        for person, erasure in erasures.items():
            for (room_id, kind), count in (await self.memory.eraser.held_by_rooms(person, erasure)).items():
                if kind in wording()["erased_kinds"]:
                    taken[room_id][kind] += count
        for room in await self.rooms.some(list(taken)):
            job = TellAdmins(room=room.id, counts=taken[room.id], asked_by=change.asked_by)
            with suppress(PlatformOutage):
                job.admins = [(await self.people.stored(admin)).id for admin in await self.membership.admins(room)]
            lane = _lane(change.hold)
            await self.queue.push(lane, job.stored_as, job.dump(), pool=pools.BACKGROUND, key=room.id)

    async def cancel(self, hold: str) -> None:
        await self.queue.discard({"lane": opaque(_lane(hold))})

    async def send(self, attempt: JobAttempt) -> None:
        job = TellAdmins.model_validate(attempt.job.payload)
        (await self.holds.current()).check(job.asked_by, job.room)
        if (room := await self.rooms.get(job.room)) is None:
            return
        try:
            admins = await (self.membership.admins(room) if job.admins is None else self.people.some(job.admins))
        except PlatformOutage:
            raise Postpone(_WHILE_PLATFORM_IS_AWAY) from None

        async def post() -> None:
            for admin in (admin for admin in admins if admin.is_stored and admin.id != job.asked_by):
                user, to = self.turns.user(admin), admin.account_on(room.place.platform)
                lines = [user.t(f"erased_kinds.{kind}", count=count) for kind, count in sorted(job.counts.items())]
                text = paragraphs(user.t("turn.erased_from_room", room=room.title), bullets(lines))
                message = Outgoing(key=new_id(), to=to, text=text, addressee=to)
                await self.outbox.post(OutboxMessage(message=message, person=admin.id))

        await attempt.commit(post, finish=True)


def _lane(hold: str) -> str:
    return f"erased:{hold}"
