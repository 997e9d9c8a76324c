"""/start, /link and /invite, and a person's own /timezone, /language, /name and /usage."""

from dataclasses import dataclass
from functools import partial

from adapters.events import Place
from bot.core import Callback, Phrases, Turn, say, say_not_found
from bot.core.phrases import OFF_WORDS
from bot.core.services.people.timezones import TimezoneService
from bot.features.accounts.formatting import usage_report
from bot.features.accounts.linking import LinkService
from bot.features.accounts.models import code_in
from bot.features.accounts.profile import ProfileService
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models.usage import Meter
from bot.timeparse import find_zone

TIMEZONE_PHRASES = Phrases(
    (r"(?:(?:set|change) )?my time ?zone (?:is|to)(?: now)? (.{2,60})", r"\1"),
    (r"把?我的时区(?:是|改成|改为|设为|设置为)(.{2,30})", r"\1"),
)


@dataclass
class AccessHandlers:
    accounts: AccountService
    links: LinkService
    codes: CodeRepository

    def bare_code(self, turn: Turn, text: str) -> Callback | None:
        if turn.room or not (code := code_in(text)):
            return None
        return partial(turn.work.commit_and_finish, lambda: self.accounts.redeem(turn.unlogged, code))

    async def start(self, turn: Turn, code: str) -> None:
        if code:
            await self.accounts.redeem(turn, code)
        else:
            say(turn, turn.t("accounts.welcome", name=turn.person.name))

    async def link(self, turn: Turn, words: str) -> None:
        if words.lower() in OFF_WORDS:
            await self.links.unlink(turn)
        elif words:
            await self.accounts.redeem(turn, words)
        else:
            code = await self.codes.issue("link", turn.person.id, turn.account)
            say(turn, turn.t("accounts.link_code", command=f"/link {code}"))

    async def invite(self, turn: Turn, arguments: str) -> None:
        words = arguments.lower().split()
        admitted = not any(word in OFF_WORDS for word in words)
        if not turn.is_owner:
            say(turn, turn.t("accounts.owners_only"))
        elif "workspace" in words or "server" in words:
            await self._admit_workspace(turn, admitted)
        elif turn.room and "person" not in words:
            await self.accounts.admit_room(turn.room, admitted)
            say(turn, turn.t("accounts.room_admitted" if admitted else "accounts.room_closed"))
        elif admitted:
            await self.accounts.invite(turn)
        else:
            await self.accounts.revoke_invitations(turn)

    async def _admit_workspace(self, turn: Turn, admitted: bool) -> None:
        if isinstance(turn.to, Place) and turn.to.workspace:
            await self.accounts.admit_workspace(turn.to, admitted)
            say(turn, turn.t("accounts.workspace_admitted" if admitted else "accounts.workspace_closed"))
        else:
            say(turn, turn.t("accounts.no_workspace"))


@dataclass
class ProfileHandlers:
    profiles: ProfileService
    timezones: TimezoneService
    meter: Meter

    async def timezone(self, turn: Turn, words: str) -> None:
        if not words:
            key = "accounts.zone_is" if turn.knows_zone else "accounts.zone_unknown"
            say(turn, turn.t(key, now=turn.moment(turn.now)))
        elif zone := find_zone(words):
            await self.timezones.change(turn, zone)
        else:
            say_not_found(turn, turn.t("accounts.no_such_zone", words=shortened(words, 60)))

    async def language(self, turn: Turn, words: str) -> None:
        language = {"english": "en", "chinese": "zh", "中文": "zh"}.get(words.lower(), words.lower())
        await self.profiles.set_language(turn, language)

    async def name(self, turn: Turn, name: str) -> None:
        await self.profiles.set_name(turn, name)

    async def usage(self, turn: Turn, _: str) -> None:
        today, month = await self.meter.total(1, turn.person.id), await self.meter.total(30, turn.person.id)
        limit = turn.settings.person_daily_tokens
        budget = turn.t("agent.usage_budget", limit=f"{limit:,}") if limit else None
        say(turn, paragraphs(usage_report(turn.t, today, month), budget))
