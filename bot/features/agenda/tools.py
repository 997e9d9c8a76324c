"""The model's tools for the agenda and the digest."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal

from pydantic import Field

from bot.core import (
    Fault,
    Permission,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    ToolResult,
    UserContext,
    tool,
    tool_on_request,
)
from bot.core.ports import AgendaEntry
from bot.core.tools import ClockTime, records_in_parts
from bot.features.agenda import formatting
from bot.features.agenda.digests import USUAL_DIGEST_TIME, DigestService
from bot.features.agenda.service import AgendaService
from bot.infra.i18n import shortened
from bot.timeparse.periods import YEARS_AWAY


class ReadAgenda(ToolInput):
    """Their and their rooms' events and reminders. Unaccepted tasks are only in list_commitments."""

    first_day: date
    last_day: date
    show: bool = Field(False, description="Kith shows it to them, if they only want to see it")
    part: int = Field(1, ge=1)


class SetDailyDigest(ToolInput):
    """Have Kith send the day's agenda here every morning, or stop that."""

    action: Literal["on", "off"]
    at: ClockTime = Field(USUAL_DIGEST_TIME, description="HH:MM, if they gave a time")
    private: bool = Field(False, description="In a room: they want their own digest, in private, and not the room's")


@dataclass
class AgendaTools:
    agenda: AgendaService
    digests: DigestService

    def all(self) -> list[Tool]:
        return [
            tool("read_agenda", ReadAgenda, self._read, Permission.READ, seconds=300, confirms=True),
            tool_on_request("set_daily_digest", SetDailyDigest, self._set_digest, Permission.CHANGE, confirms=True),
        ]

    async def _read(self, call: ToolContext, given: ReadAgenda) -> ToolResult:
        turn, now = call.turn, call.turn.now
        is_far = any(abs(day.year - now.year) > YEARS_AWAY for day in (given.first_day, given.last_day))
        if is_far or given.last_day < given.first_day:
            raise ToolFailed(Fault.LOGIC, "last_day is before first_day, or one of them is over a century away")
        start = now if given.first_day == now.date() else datetime.combine(given.first_day, time.min, now.tzinfo)
        end = datetime.combine(given.last_day, time.max, now.tzinfo)
        entries = await self.agenda.between(turn, start, end)
        call.cite(id for entry in entries for id in entry.derived_from)
        if any(entry.is_outside_text for entry in entries):
            call.note_outside_text()
        data = records_in_parts(
            [_as_record(turn, entry) for entry in formatting.with_routines_folded(entries)], given.part
        )
        return call.show(formatting.agenda(turn, entries, start, end), data) if given.show else ToolResult(data)

    async def _set_digest(self, call: ToolContext, given: SetDailyDigest) -> ToolResult:
        turn = call.turn.in_private_chat() if given.private else call.turn
        at, show = given.at if given.action == "on" else None, call.show_privately if given.private else call.show

        async def set_time() -> ToolResult:
            await self.digests.set_time(turn, at)
            return show(formatting.digest_set(turn, at))

        return await call.commit(set_time)


def _end(entry: AgendaEntry, start: datetime) -> str:
    """For whole days it is the last of them, if there are several."""
    if entry.all_day:
        last = formatting.last_day(entry, start.tzinfo)
        return last.isoformat() if last > start.date() else ""
    return entry.end.astimezone(start.tzinfo).isoformat(timespec="minutes") if entry.end else ""


def _as_record(user: UserContext, entry: AgendaEntry) -> dict[str, str]:
    start = entry.start.astimezone(user.now.tzinfo)
    record = {
        "kind": entry.kind,
        "text": shortened(entry.text, 200),
        "weekday": f"{start:%A}",
        "start": start.date().isoformat() if entry.all_day else start.isoformat(timespec="minutes"),
        "end": _end(entry, start),
        "repeats": entry.routine,
        "who": entry.source,
        "taken_by": entry.taker,
        "place": entry.place,
        "warning": " ".join(entry.warnings),
        "caveat": entry.caveat,
    }
    return {name: value for name, value in record.items() if value}
