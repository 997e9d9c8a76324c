"""The morning digest, for each person and each room that asks for one."""

from dataclasses import dataclass, replace
from datetime import time

from bot.core import PersonRepository, Scheduler, Turn, UserContext, say
from bot.core.identity.models import NOTIFICATIONS
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.notifications import NotificationPreferences, next_time
from bot.features.agenda.models import RoomDigest, SendDigest
from bot.features.agenda.repository import RoomDigestRepository
from bot.features.agenda.service import AgendaService, say_entries
from bot.timeparse.clock_settings import read_clock

_USUAL_TIME = time(8)


@dataclass
class DigestService:
    agenda: AgendaService
    room_digests: RoomDigestRepository
    people: PersonRepository
    scheduler: Scheduler

    async def command(self, turn: Turn, words: str) -> None:
        at = _USUAL_TIME if words.lower() in ON_WORDS else read_clock(words)
        if at is None and words.lower() not in OFF_WORDS:
            today, t = await self.agenda.today(turn), turn.t
            return say_entries(turn, today, t("agenda.today"), t("agenda.empty_day"), t("agenda.digest_how"))
        return await turn.work.commit_and_finish(lambda: self._set(turn, at))

    async def schedule(self, user: UserContext) -> None:
        if at := await self._time(user):
            timer = f"digest:{user.room.id if user.room else user.person.id}"
            await self.scheduler.schedule(user.address, timer, SendDigest(), next_time(at, user.now))

    async def replan(self, turn: Turn, _: SendDigest) -> None:
        await self.schedule(turn)

    async def send(self, turn: Turn, _: SendDigest) -> None:
        is_wanted = await self._time(turn) and (turn.room or not turn.person.is_silent)
        if is_wanted and (today := await self.agenda.today(turn)):
            say_entries(turn, today, turn.t("agenda.today"), turn.t("agenda.empty_day"))
        await turn.work.commit_and_finish(lambda: self.schedule(turn))

    async def _time(self, user: UserContext) -> time | None:
        if user.room is None:
            return NotificationPreferences.of(user).digest_at
        digest = await self.room_digests.of_room(user.room.id)
        return time.fromisoformat(digest.at) if digest else None

    async def _set(self, turn: Turn, at: time | None) -> None:
        if turn.room is None:
            preferences = NotificationPreferences.of(turn)
            preferences.digest_at, preferences.silent = at, preferences.silent and at is None
            turn = replace(
                turn, person=await self.people.prefer(turn.person, NOTIFICATIONS, preferences.model_dump(mode="json"))
            )
        else:
            if earlier := await self.room_digests.of_room(turn.room.id):
                await self.room_digests.delete(earlier)
            if at:
                await self.room_digests.save(RoomDigest(person=turn.person.id, room=turn.room.id, at=f"{at:%H:%M}"))
        await self.schedule(turn)
        on = "agenda.room_digest_on" if turn.room else "agenda.digest_on"
        say(turn, turn.t(on, time=f"{at:%H:%M}", zone=turn.zone) if at else turn.t("agenda.digest_off"))
