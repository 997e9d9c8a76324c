"""The model's tools for a person's profile, their accounts and invitations."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool, tool_on_request
from bot.core.formatting import zone_set
from bot.core.services.people.timezones import TimezoneService
from bot.features.accounts import formatting
from bot.features.accounts.linking import LinkService
from bot.features.accounts.models import AccessRefused, AccessTarget
from bot.features.accounts.profile import ProfileService
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.timeparse import find_zone


class SetTimeZone(ToolInput):
    """Set the speaker's time zone, when they say where they now live or stay. Kith confirms it."""

    zone: str = Field(description="As in Europe/Lisbon")


class SetName(ToolInput):
    """Set what Kith calls them."""

    name: str = Field(min_length=1)


class SetLanguage(ToolInput):
    """Fix the language of Kith's own messages, or let it follow theirs."""

    language: Literal["en", "zh", "auto"]


class LinkAccount(ToolInput):
    """Send them a code for linking their account on another platform, or unlink this account."""

    action: Literal["link", "unlink"]


class Invite(ToolInput):
    """For owners: get an invitation for a person, or let in this room or workspace. "close" takes that back."""

    action: Literal["admit", "close"]
    target: AccessTarget


@dataclass
class AccountTools:
    timezones: TimezoneService
    profiles: ProfileService
    accounts: AccountService
    links: LinkService
    codes: CodeRepository

    def all(self) -> list[Tool]:
        on_request = partial(tool_on_request, confirms=True)
        return [
            tool(
                "set_time_zone",
                SetTimeZone,
                self._set_zone,
                Permission.CHANGE,
                confirms=True,
                brief="as Europe/Lisbon, when they move or travel",
            ),
            on_request("set_name", SetName, self._set_name, Permission.CHANGE),
            on_request("set_language", SetLanguage, self._set_language, Permission.CHANGE),
            on_request("link_account", LinkAccount, self._link, Permission.ACT),
            on_request("invite", Invite, self._invite, Permission.ACT),
        ]

    async def _set_zone(self, call: ToolContext, given: SetTimeZone) -> ToolResult:
        zone = find_zone(given.zone)
        if zone is None:
            raise ToolFailed(Fault.LOGIC, "there is no such zone")

        async def change() -> ToolResult:
            result = call.show(zone_set(call.turn, zone))
            await self.timezones.change(call.turn, zone)
            return result

        return await call.commit(change)

    async def _set_name(self, call: ToolContext, given: SetName) -> ToolResult:
        async def change() -> ToolResult:
            person = await self.profiles.set_name(call.turn, given.name)
            return call.show_privately(call.turn.t("accounts.name_is", name=person.name))

        return await call.commit(change)

    async def _set_language(self, call: ToolContext, given: SetLanguage) -> ToolResult:
        async def change() -> ToolResult:
            person = await self.profiles.set_language(call.turn, given.language)
            return call.show_privately(formatting.language_set(call.turn, person))

        return await call.commit(change)

    async def _link(self, call: ToolContext, given: LinkAccount) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged

        async def change() -> ToolResult:
            if given.action == "unlink":
                return call.show_in(turn, formatting.unlinked(turn, await self.links.unlink(turn)))
            code = await self.codes.issue("link", turn.person.id, turn.account)
            return call.show_in(turn, formatting.link_code(turn, code))

        return await call.commit(change)

    async def _invite(self, call: ToolContext, given: Invite) -> ToolResult:
        turn = call.turn

        async def change() -> ToolResult:
            try:
                done = await self.accounts.set_access(turn, given.target, given.action == "admit")
            except AccessRefused as refusal:
                return call.show(turn.t(f"accounts.{refusal.reason}"))
            text = formatting.admission(turn, done)
            return call.show_in(turn.in_private_chat().unlogged, text) if done.code else call.show(text)

        return await call.commit(change)
