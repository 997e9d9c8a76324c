"""What goes everywhere with a person: their name, language and time zone."""

from pydantic import Field

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.phrases import shortcut_for
from bot.core.plugin import ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Fault, Input, Permission, Tool, ToolFailed, tool
from bot.core.turn import Turn
from bot.infra.i18n import LANGUAGES, shortened
from bot.timeparse import find_zone

_SHORTCUT = shortcut_for(
    "timezone",
    (r"(?:(?:set|change) )?my time ?zone (?:is|to)(?: now)? (.{2,60})", r"\1"),
    (r"把?我的时区(?:是|改成|改为|设为|设置为)(.{2,30})", r"\1"),
)


class SetTimeZone(Input):
    """Set the speaker's time zone, when they say where they now live or stay. Kith confirms it."""

    zone: str = Field(description="As in Europe/Lisbon")


async def _set_zone(call: Call, given: SetTimeZone) -> str:
    zone = find_zone(given.zone)
    if zone is None:
        raise ToolFailed(Fault.LOGIC, "there is no such zone")

    async def move() -> str:
        await move_to_zone(call.turn, zone)
        return f"{SHOWN}their time zone is {zone}"

    return await call.once(move)


def _tools(asker: Asker) -> list[Tool]:
    return [tool("set_time_zone", SetTimeZone, _set_zone, Permission.CHANGE, common=not asker.knows_zone)]


class Profile:
    def __init__(self, core: Core) -> None:
        self._core = core

    def feature(self) -> Feature:
        return Feature(
            commands={
                "timezone": ChatCommand(self._timezone, personal=False),
                "language": ChatCommand(self._language),
                "name": ChatCommand(self._name),
            },
            shortcut=_SHORTCUT,
            tools=_tools,
        )

    async def _timezone(self, turn: Turn, words: str) -> None:
        if not words:
            turn.say(turn.t("people.zone_is" if turn.knows_zone else "people.zone_unknown", now=turn.moment(turn.now)))
        elif zone := find_zone(words):
            await move_to_zone(turn, zone)
        else:
            turn.not_found(turn.t("people.no_such_zone", words=shortened(words, 60)))

    async def _language(self, turn: Turn, words: str) -> None:
        language = {"english": "en", "chinese": "zh", "中文": "zh"}.get(words.lower(), words.lower())
        if language in LANGUAGES:
            await self._core.people.update(turn.person, language=language)
        await self._core.people.prefer(turn.person, "language", language if language in LANGUAGES else None)
        turn.say(turn.t("people.language_fixed" if language in LANGUAGES else "people.language_follows"))

    async def _name(self, turn: Turn, name: str) -> None:
        if name:
            await self._core.people.update(turn.person, name=shortened(name, 60))
        turn.say(turn.t("people.name_is", name=turn.person.name))


async def move_to_zone(turn: Turn, zone: str) -> None:
    await turn.core.people.update(turn.person, zone=zone)
    turn.say(turn.t("people.zone_set", zone=zone, now=turn.moment(turn.now)))
    for on_zone in turn.core.features.each(lambda feature: feature.on_zone):
        await on_zone(turn)
