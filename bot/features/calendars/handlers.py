"""/calendar and /free, and the job that reads a calendar again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from yarl import URL

from bot.core import Callback, Phrases, Reply, Room, Turn, UserContext, say
from bot.core.identity.models import Contact
from bot.core.personal_data import ExportSection
from bot.core.phrases import OFF_WORDS
from bot.core.ports import AgendaEntry
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService
from bot.features.calendars import formatting
from bot.features.calendars.free_time import FreeTimeService, SharingChange
from bot.features.calendars.link_handlers import CalendarLinkHandlers
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.models import CalendarLogin, ShareBusyTimes, StopFollowing, SyncCalendar
from bot.features.calendars.repository import CalendarLinkRepository, CalendarRepository
from bot.features.calendars.service import (
    DAYS_AHEAD,
    FAILURES_BEFORE_NOTICE,
    MAX_CALENDARS,
    CalendarService,
    TooManyCalendars,
)
from bot.infra.http import WEB_ADDRESS, FetchFailed, address_in
from bot.infra.i18n import escaped, paragraphs
from bot.infra.keyring import KeyUnavailable
from bot.timeparse import read_period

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
    reach: ReachService
    membership: MembershipService
    links: CalendarLinkRepository
    linking: CalendarLinkService
    link_handlers: CalendarLinkHandlers

    def address_reader(self, turn: Turn, text: str) -> Callback | None:
        """A calendar's address is a secret, so such a message reaches neither a model nor the log."""
        found = _OFFERS_ITS_ADDRESS.fullmatch(text) if len(text) < 2000 else None
        private = turn.in_private_chat().unlogged
        return (
            partial(turn.work.run_to_finish, partial(self.calendar, private, found[1]), atomic=False) if found else None
        )

    async def calendar(self, turn: Turn, words: str) -> None:
        verb, _, rest = words.partition(" ")
        if address := address_in(verb) or address_in(f"{verb}/"):  # Providers name their servers without a path.
            await self._follow(turn, _login(address, rest))
        elif verb.lower() in ("share", "unshare", "分享", "取消分享"):
            agreed = verb.lower() in ("share", "分享")
            await self._change_sharing(turn, await self.free_time.plan_sharing(turn, rest, agreed=agreed))
        elif verb.lower() in (*OFF_WORDS, "stop", "remove"):
            await turn.work.commit_and_finish(partial(self._stop_named, turn, rest))
        elif verb.lower() in ("write", "写入"):
            await self.link_handlers.write(turn, rest)
        else:
            say(turn, await self.overview(turn))

    async def overview(self, user: UserContext) -> Reply:
        links = await self.linking.placed(await self.links.of_person(user.person.id))
        return formatting.overview(user, await self.calendars.of_person(user.person.id), links)

    async def stop(self, turn: Turn, chosen: StopFollowing) -> None:
        if calendar := await self.calendars.get(turn.person.id, chosen.id):
            await self.service.unfollow(turn, calendar)
            return say(turn, Reply(turn.t("calendars.stopped", name=calendar.name), undoable=True))
        return say(turn, turn.t("calendars.gone"))

    async def share_button(self, turn: Turn, button: ShareBusyTimes) -> None:
        rooms = [room for room in await self.membership.rooms_here(turn.in_private_chat()) if room.id == button.room]
        if not rooms:
            return say(turn, turn.t("reminders.left_room"))
        return await self._change_sharing(turn, SharingChange(agreed=True, rooms=rooms))

    async def free(self, turn: Turn, words: str) -> None:
        tokens = re.sub(r"(?i)\b(?:me|myself|i) and | and (?:me|i)\b", "", words).replace(",", " , ").split()
        for cut in range(min(len(tokens), 12) + 1):
            when = " ".join(tokens[cut:])
            if span := read_period(when, turn.now) if when else (turn.now, turn.now + timedelta(days=7)):
                break
        else:
            return say(turn, turn.t("calendars.free_how"))
        try:
            contacts = await self._people(turn, " ".join(tokens[:cut]))
        except Unreachable as refusal:
            return say(turn, paragraphs(why_unreachable(turn, refusal), turn.t("calendars.free_how")))
        return say(turn, formatting.free_time(turn, await self.free_time.find(turn, contacts, *span)))

    async def sync(self, turn: Turn, job: SyncCalendar) -> None:
        if (calendar := await self.calendars.get(turn.person.id, job.id)) is None:
            return
        news = None
        try:
            if (changes := await self.service.refresh(turn, calendar)) and not turn.person.is_silent:
                news = formatting.events_changed(turn, calendar, changes)
            news = paragraphs(news, formatting.refusals(turn, calendar, failures=FAILURES_BEFORE_NOTICE))
        except (FetchFailed, KeyUnavailable) as failure:
            calendar.failures += 1
            if calendar.failures == FAILURES_BEFORE_NOTICE:
                news = turn.t("calendars.failing", name=calendar.name, cause=str(failure))

        async def save() -> None:
            if await self.calendars.get(calendar.person, calendar.id):  # The person may have stopped following it.
                await self.service.save(turn, calendar)
                if news:
                    say(turn, Reply(news, [calendar.id], untrusted=True))

        await turn.work.commit_and_finish(save)

    async def agenda(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        """A calendar's events appear only in its person's private chats."""
        followed = [] if user.room else await self.calendars.of_person(user.person.id)
        linked = await self.service.linked_keys(user, [room.id for room in rooms]) if followed else set()
        return [entry for each in followed for entry in formatting.agenda_entries(user, each, start, end, linked)]

    async def coming_events(self, user: UserContext) -> list[AgendaEntry]:
        entries = await self.agenda(user, (), user.now, user.now + timedelta(DAYS_AHEAD + 1))
        return [entry for entry in entries if entry.kind == "event" and entry.start > user.now]

    async def describe(self, user: UserContext) -> ExportSection:
        names = [escaped(calendar.name) for calendar in await self.calendars.of_person(user.person.id)]
        return ExportSection(user.t("calendars.heading"), names)

    async def _people(self, turn: Turn, names: str) -> list[Contact]:
        if names.lower() in ("i", "me", "我"):
            return []
        try:
            return await self.reach.resolve(turn, names or "everyone")
        except Unreachable:
            if " " not in names:
                raise
        return await self.reach.resolve(turn, ", ".join(word for word in names.split() if word not in (",", "and")))

    async def _follow(self, turn: Turn, login: CalendarLogin) -> None:
        if turn.origin.room and not turn.concealed:
            say(turn, turn.t("calendars.room_saw"))
        rooms = await self.free_time.rooms_not_shared_with(turn)
        try:
            calendar = await self.service.download(turn, login)
        except TooManyCalendars:
            return say(turn, turn.t("calendars.full", limit=MAX_CALENDARS))
        except (FetchFailed, KeyUnavailable) as failure:
            return say(turn, formatting.not_read(turn, login, failure))

        async def save() -> None:
            await self.service.follow(turn, calendar)
            say(turn, formatting.following(turn, calendar, rooms))

        return await turn.work.commit_and_finish(save)

    async def _change_sharing(self, turn: Turn, change: SharingChange) -> None:
        async def save() -> None:
            await self.free_time.change_sharing(turn, change)
            say(turn, formatting.sharing_changed(turn, change))

        await turn.work.commit_and_finish(save)

    async def _stop_named(self, turn: Turn, name: str) -> None:
        say(turn, formatting.stopped(turn, await self.service.stop(turn, name)))


def _login(address: str, rest: str) -> CalendarLogin:
    try:
        url = URL(address.replace("webcal://", "https://", 1))
    except ValueError:  # Fetching it will report the mistake.
        return CalendarLogin(url=address)
    user, *password = [word for word in rest.split() if not _LABEL.fullmatch(word)] or [""]
    return CalendarLogin(
        url=str(url.with_user(None)),
        user=url.user or user * bool(password),
        password=url.password or " ".join(password),
    )
