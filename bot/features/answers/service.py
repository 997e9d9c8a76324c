"""Switches answers on and off, and proposes, accepts and removes answers. Call its methods in a transaction."""

from dataclasses import dataclass
from datetime import timedelta

from bot.core import Person, PersonRepository, Room, Scheduler, Turn
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.services.shared.models import Fields, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.core.turn import NotAllowed
from bot.features.answers.models import Exchange, RoomAnswer, SendProposal
from bot.features.answers.repository import RoomAnswerRepository
from bot.features.answers.sources import SourceFinder
from bot.infra.i18n import shortened

MOST_ACCEPTED = 1000
_MOST_ADMINS_TOLD = 5
_MOST_PROPOSALS_SENT, _MOST_FOR_ONE_ASKER = 10, 3  # These count a day's. The others wait in the list and the digest.


@dataclass
class AnswerService:
    answers: RoomAnswerRepository
    sources: SourceFinder
    shared: SharedThingService
    membership: MembershipService
    rooms: RoomRepository
    people: PersonRepository
    scheduler: Scheduler

    async def switch(self, turn: Turn, room: Room, *, on: bool) -> Room:
        """The caller checks that the person is an admin."""
        thing = SharedThing(kind="answering", id="answering", room=room.id, maker=None, title="")
        now = turn.t("listening.on" if on else "listening.off")
        await self.shared.record_fields(turn, thing, await self.read(turn, thing), {"answering": on}, now)
        return await self.rooms.update(room, answering=on)

    async def read(self, _: Turn, thing: SharedThing) -> Fields:
        room = await self.rooms.get(thing.room)
        return {"answering": room.answering} if room else {}

    async def admins(self, room: Room, *, only_known: bool = False) -> list[Person]:
        """Returns the admins who are told of things. Those of whom Kith has a record come first."""
        admins = [admin for admin in await self.membership.admins(room) if admin.is_stored or not only_known]
        admins.sort(key=lambda admin: not admin.is_stored)
        return [await self.people.stored(admin) for admin in admins[:_MOST_ADMINS_TOLD]]

    async def listed(self, turn: Turn, room: Room) -> list[Exchange]:
        """What a former admin has accepted is listed as proposed, since it is no source any more."""
        answers = await self.answers.in_states([room.id], "accepted", "proposed")
        admins = await self.sources.admins_among({id for each in answers for id in each.accepted_by}, room)
        for answer in (each for each in answers if admins.isdisjoint(each.accepted_by)):
            answer.state = "proposed"
        return await self.sources.exchanges(turn.scope, answers)

    async def propose(self, turn: Turn, answer: RoomAnswer) -> None:
        assert turn.room
        found = await self.sources.exchanges(turn.scope, [answer])
        if not (found and answer.state == "given" and answer.is_reusable):
            return
        earlier = await self.answers.in_states([answer.room], "proposed")
        today = [each.asker for each in earlier if turn.now - (each.changed_at or each.at) < timedelta(days=1)]
        proposed = await self._save(turn, answer, state="proposed")
        if len(today) < _MOST_PROPOSALS_SENT and today.count(answer.asker) < _MOST_FOR_ONE_ASKER:
            for theirs in map(turn.privately_to, await self.admins(turn.room)):
                job, timer = (
                    SendProposal(room=proposed.room, id=proposed.id),
                    f"proposal:{proposed.id}:{theirs.person.id}",
                )
                due = NotificationPreferences.of(theirs).after_quiet_hours(theirs.now)
                await self.scheduler.schedule(theirs.address, timer, job, due)

    async def accept_admins_own(self, turn: Turn, answer: RoomAnswer) -> None:
        """If the room has no space for it, it is proposed, and the admin who accepts it is told why that fails."""
        for exchange in await self.sources.exchanges(turn.scope, [answer]):
            await (self.propose(turn, answer) if await self._is_full(answer) else self.decide(turn, exchange, True))

    async def decide(self, turn: Turn, exchange: Exchange, accept: bool) -> Exchange:
        """Accepts an answer, or else declines or removes it. The caller checks that the person is an admin."""
        before = exchange.record
        if accept and before.state != "accepted" and await self._is_full(before):
            raise NotAllowed(turn.t("answers.full", limit=f"{MOST_ACCEPTED:,}"))
        state, by = ("accepted", [turn.person.id]) if accept else ("declined", [])
        stored = await self.answers.get(before.person, before.id)
        after = await self._save(turn, before, state=state, accepted_by=by)
        title = shortened((exchange.question or exchange.lines[0]).text, 80)
        thing = SharedThing(
            kind="accepted_answer",
            id=after.id,
            room=after.room,
            maker=None,
            title=title,
            derived_from=exchange.derived_from,
        )
        speakers = [after.person, *filter(None, [after.asker])]
        await self.shared.record(turn, ThingChange(thing, "add" if accept else "remove", stored, after, names=speakers))
        return Exchange(after, exchange.question, exchange.lines)

    async def _is_full(self, answer: RoomAnswer) -> bool:
        return len(await self.answers.in_states([answer.room], "accepted")) >= MOST_ACCEPTED

    async def _save(self, turn: Turn, answer: RoomAnswer, **changes: object) -> RoomAnswer:
        number = answer.number or await self.answers.next_number(answer.room)
        changed = answer.model_copy(update={"number": number, "changed_at": turn.now, **changes})
        await self.answers.save(changed)
        return changed
