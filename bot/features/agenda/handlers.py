"""/agenda, and the model's way to read it."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from pydantic import Field

from bot.core import Permission, Phrases, Tool, ToolContext, ToolInput, Turn, say_not_found, tool
from bot.core.tools import in_parts
from bot.features.agenda.service import AgendaService, lines_of, say_entries
from bot.infra.i18n import shortened
from bot.timeparse import period

AGENDA_PHRASES = Phrases(
    (r"what(?:['’]?s| is) on (?:the|my|our) (?:agenda|calendar)(?: for)? ?(.{0,30})", r"\1"),
    (r"(?:show(?: me)? )?(?:the|my|our) agenda(?: for)? ?(.{0,30})", r"\1"),
)
_USUAL = timedelta(days=7)


class ReadAgenda(ToolInput):
    """Read the events, calendar entries and reminders of this person and their rooms, for some days."""

    first_day: date
    last_day: date
    part: int = Field(1, ge=1)


@dataclass
class AgendaHandlers:
    agenda: AgendaService

    async def command(self, turn: Turn, words: str) -> None:
        span = period(words, turn.now) if words else (turn.now, turn.now + _USUAL)
        if span is None:
            return say_not_found(turn, turn.t("agenda.bad_time", words=shortened(words, 60)))
        entries = await self.agenda.between(turn, max(span[0], turn.now), span[1])
        return say_entries(turn, entries, None, turn.t("agenda.nothing"), with_days=True)

    def tools(self) -> list[Tool]:
        return [tool("read_agenda", ReadAgenda, self._read, Permission.READ)]

    async def _read(self, call: ToolContext, given: ReadAgenda) -> str:
        turn = call.turn
        start, end = (
            datetime.combine(day, at, turn.now.tzinfo)
            for day, at in ((given.first_day, time.min), (given.last_day, time.max))
        )
        entries = await self.agenda.between(turn, max(start, turn.now), end)
        call.cite(id for entry in entries for id in entry.quotes)
        if any(entry.is_outside_text for entry in entries):
            call.note_outside_text()
        return (
            in_parts("\n".join(lines_of(turn, entries, with_days=True)), given.part)
            or "Nothing is known for those days."
        )
