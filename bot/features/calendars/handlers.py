"""/calendar and /free."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from yarl import URL

from bot.core import Callback, Phrases, Room, Turn, say
from bot.core.choosing import Option, which_one
from bot.core.phrases import OFF_WORDS
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Contact, Unreachable
from bot.core.services.reaching.service import ReachService, rooms_named
from bot.features.calendars.free_time import FreeTimeService
from bot.features.calendars.models import CalendarLogin, ShareBusyTimes, StopFollowing
from bot.features.calendars.repository import CalendarRepository, ConsentRepository
from bot.features.calendars.service import CalendarService, left_out
from bot.infra.http import WEB_ADDRESS, address_in
from bot.infra.i18n import bullets, paragraphs
from bot.timeparse import period
from memory.text.lookup import LookupResult, look_up_whole

FREE_PHRASES = Phrases(
    (r"when (?:are|is) (.{2,60}?)(?: both| all)? free(.{0,40})", r"\1\2"),
    (r"(大家|我们)(.{1,12}?)什么时候都?有空", r"\1 \2"),
)
_OFFERS_ITS_ADDRESS = re.compile(
    rf"(?is)(?!.*\b(?:watch|monitor|save) |.*(?:关注|监控))"
    rf".{{0,60}}?(?:\bmy (?:\w+ )?calendar\b|我的日历)[^?？]{{0,30}}?({WEB_ADDRESS}.*)"
)
_LABEL = re.compile(r"(?i)(?:user(?:name)?|login|pass(?:word)?|and|with|is)[:,]?|用户名：?|密码：?")


@dataclass
class CalendarHandlers:
    service: CalendarService
    free_time: FreeTimeService
    calendars: CalendarRepository
    consents: ConsentRepository
    reach: ReachService
    membership: MembershipService

    def address_reader(self, turn: Turn, text: str) -> Callback | None:
        """A calendar's address is a secret, so such a message reaches neither a model nor the log."""
        found = _OFFERS_ITS_ADDRESS.fullmatch(text) if len(text) < 2000 else None
        private = turn.in_private_chat().unlogged
        return (
            partial(turn.work.run_to_finish, partial(self.calendar, private, found[1]), atomic=False) if found else None
        )

    async def calendar(self, turn: Turn, words: str) -> None:
        verb, _, rest = words.partition(" ")
        followed = await self.calendars.of_person(turn.person.id)
        named = look_up_whole(rest, followed, lambda one: [one.name]) if rest else LookupResult(followed)
        if address := address_in(verb):
            if turn.origin.room and not turn.concealed:
                say(turn, turn.t("calendars.room_saw"))
            await self.service.follow(turn, _login(address, rest), await self._not_yet_shared(turn))
        elif verb.lower() in ("share", "unshare", "分享", "取消分享"):
            await self._share(turn, rest, agreed=verb.lower() in ("share", "分享"))
        elif verb.lower() in (*OFF_WORDS, "stop", "remove") and named.only:
            await self.stop(turn, StopFollowing(id=named.only.id))
        elif verb.lower() in (*OFF_WORDS, "stop", "remove") and named.candidates:
            say(
                turn,
                which_one(turn, [Option(one.name, StopFollowing(id=one.id), [one.id]) for one in named.candidates]),
            )
        else:
            lines = [
                turn.t("calendars.line", name=one.name, count=len(one.events), read=turn.moment(one.read_at))
                for one in followed
            ]
            say(turn, paragraphs(bullets(lines), *(left_out(turn, one) for one in followed), turn.t("calendars.how")))

    async def stop(self, turn: Turn, chosen: StopFollowing) -> None:
        if calendar := await self.calendars.get(turn.person.id, chosen.id):
            await self.calendars.delete(calendar)
        say(turn, turn.t("calendars.stopped", name=calendar.name) if calendar else turn.t("calendars.gone"))

    async def share_button(self, turn: Turn, button: ShareBusyTimes) -> None:
        rooms = await self.membership.confirmed_rooms(turn, [button.room])
        if not rooms:
            return say(turn, turn.t("reminders.left_room"))
        return await self.free_time.agree(turn, rooms[0], agreed=True)

    async def free(self, turn: Turn, words: str) -> None:
        said = re.sub(r"(?i)\b(?:me|myself|i) and | and (?:me|i)\b", "", words).replace(",", " , ").split()
        for cut in range(min(len(said), 12) + 1):
            when = " ".join(said[cut:])
            if span := period(when, turn.now) if when else (turn.now, turn.now + timedelta(days=7)):
                break
        else:
            return say(turn, turn.t("calendars.free_how"))
        try:
            contacts = await self._people(turn, " ".join(said[:cut]))
        except Unreachable as refusal:
            return say(turn, paragraphs(refusal.wording, turn.t("calendars.free_how")))
        return await self.free_time.report(turn, contacts, *span)

    async def _people(self, turn: Turn, names: str) -> list[Contact]:
        if names.lower() in ("i", "me", "我"):
            return []
        try:
            return await self.reach.resolve(turn, names or "everyone")
        except Unreachable:
            if " " not in names:
                raise
        return await self.reach.resolve(turn, ", ".join(word for word in names.split() if word not in (",", "and")))

    async def _share(self, turn: Turn, name: str, *, agreed: bool) -> None:
        rooms = await (self.membership.rooms_here(turn) if agreed else self.reach.rooms.some(turn.person.rooms))
        meant = rooms_named(name, rooms) if name else [turn.origin.room] if turn.origin.room else rooms
        if len(meant) == 1 or (meant and not agreed):
            for room in meant:
                await self.free_time.agree(turn, room, agreed=agreed)
        else:
            say(turn, turn.t("calendars.which_room", rooms=", ".join(room.title for room in rooms) or "-"))

    async def _not_yet_shared(self, turn: Turn) -> list[Room]:
        rooms = await self.membership.rooms_here(turn)
        return [room for room in rooms if not await self.consents.for_room(turn.person.id, room.id)]


def _login(address: str, rest: str) -> CalendarLogin:
    try:
        url = URL(address.replace("webcal://", "https://", 1))
    except ValueError:  # fetching it says so
        return CalendarLogin(url=address)
    user, *password = [word for word in rest.split() if not _LABEL.fullmatch(word)] or [""]
    return CalendarLogin(
        url=str(url.with_user(None)),
        user=url.user or user * bool(password),
        password=url.password or " ".join(password),
    )
