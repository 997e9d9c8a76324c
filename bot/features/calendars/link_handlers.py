"""/calendar write, its buttons, and the job that keeps a linked calendar in step."""

from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus

from bot.core import Reply, Turn, say
from bot.core.phrases import OFF_WORDS
from bot.core.services.events.formatting import refused
from bot.core.services.events.models import MOST_EVENTS, EventRefused
from bot.core.services.people.language import for_whole_room
from bot.core.services.shared.formatting import denied
from bot.features.calendars import link_formatting
from bot.features.calendars.download import open_account
from bot.features.calendars.links import CalendarLinkService
from bot.features.calendars.models import CalendarLink, LinkCalendar, SettleEditClash, SyncLinkedCalendar
from bot.features.calendars.pairing import EventPairing
from bot.features.calendars.repository import CalendarLinkRepository, CalendarRepository, SyncedEventRepository
from bot.features.calendars.service import FAILURES_BEFORE_NOTICE, CalendarService, next_wait
from bot.features.calendars.syncing import LinkEnded, SyncRound
from bot.features.calendars.taking import CalendarIntake
from bot.infra.http import FetchFailed
from bot.infra.keyring import KeyUnavailable
from memory.memory import Memory

_QUICK_RETRIES = 2


@dataclass
class CalendarLinkHandlers:
    service: CalendarLinkService
    following: CalendarService
    links: CalendarLinkRepository
    calendars: CalendarRepository
    synced: SyncedEventRepository
    pairing: EventPairing
    intake: CalendarIntake
    memory: Memory

    async def write(self, turn: Turn, words: str) -> None:
        first, _, rest = words.partition(" ")
        if first.lower() not in (*OFF_WORDS, "stop"):
            return say(turn, link_formatting.which_calendar(turn, await self.service.options(turn, words)))
        links = await self.service.to_end(turn, rest)

        async def end() -> None:
            say(turn, await self.end(turn, links))

        return await turn.work.commit_and_finish(end)

    async def end(self, turn: Turn, links: list[CalendarLink]) -> Reply:
        for link in links:
            await self.service.end(turn, link)
        return link_formatting.unlinked(turn, await self.service.placed(links))

    async def link(self, turn: Turn, chosen: LinkCalendar) -> None:
        say(turn, link_formatting.linked(turn, await self.service.link(turn, chosen)))

    async def settle(self, turn: Turn, choice: SettleEditClash) -> None:
        outcome = await self.intake.settle(turn, choice)
        if outcome == "settled":
            say(turn, turn.t("calendars.kept_ours" if choice.keeps_ours else "calendars.kept_theirs"))
        elif isinstance(outcome, str):
            say(turn, turn.t("calendars.outdated"))
        else:
            say(turn, refused(turn, outcome) if isinstance(outcome, EventRefused) else denied(turn, outcome))

    async def sync(self, turn: Turn, job: SyncLinkedCalendar) -> None:
        if (link := await self.links.get(turn.person.id, job.id)) is None:
            return None
        account = await self.calendars.get(link.person, link.account)
        if account is None or not await self.service.may_go_on(turn):
            return await turn.work.commit_and_finish(lambda: self.service.end(turn, link))
        private, at_once = turn.in_private_chat(), False
        try:
            at_once = await self._run_round(await for_whole_room(self.memory, turn), link, account.login)
            link.failures, link.read_at = 0, link.read_at if at_once else turn.now
        except LinkEnded:
            return None
        except (FetchFailed, KeyUnavailable) as failure:
            link.failures += 1
            # Someone has edited the event there just now, which the next round reads.
            is_overtaken = isinstance(failure, FetchFailed) and failure.status == HTTPStatus.PRECONDITION_FAILED
            at_once = is_overtaken and link.failures <= _QUICK_RETRIES
            if link.failures == FAILURES_BEFORE_NOTICE:
                say(private, private.t("calendars.link_failing", name=link.name, cause=str(failure)))

        async def plan_next() -> None:
            if await self.service.is_current(link):
                await self.links.save(link)
                await self.service.wake(link, turn.now + (timedelta() if at_once else next_wait(link.failures)))

        return await turn.work.commit_and_finish(plan_next)

    async def _run_round(self, turn: Turn, link: CalendarLink, sealed_login: str) -> bool:
        """Returns whether there is more to do."""
        account = await open_account(await self.following.open_login(sealed_login), turn.settings)
        if all(each.key != link.calendar for each in await account.calendars()):
            raise FetchFailed("the account no longer has that calendar")
        paired = await self.pairing.read(turn, link, account)
        round = SyncRound(turn, link, account, self.service, self.synced, self.intake)
        await round.run(paired)
        if paired.is_full and not link.is_full:
            private = turn.in_private_chat()
            say(private, private.t("calendars.link_full", name=link.name, limit=f"{MOST_EVENTS:,}"))
        link.is_full = paired.is_full
        return round.has_more
