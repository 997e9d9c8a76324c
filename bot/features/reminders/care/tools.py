"""The model's tools for the record and the carers. `change_reminder` settles a dose."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from bot.core import Fault, Permission, Tool, ToolContext, ToolFailed, ToolInput, ToolResult, tool_on_request
from bot.core.services.people.directory import names_in
from bot.core.tools import records_in_parts
from bot.features.reminders.care import formatting
from bot.features.reminders.care.handlers import USUAL_PERIOD, CareHandlers, carers_reply
from bot.features.reminders.care.models import RECORD_KEPT, CarerChange
from bot.features.reminders.care.periods import read_past_period
from bot.features.reminders.care.records import CareRecordService
from bot.features.reminders.care.sharing import CareSharingService
from bot.features.reminders.outcomes import ChangeRefused
from bot.infra.i18n import shortened
from bot.timeparse.clock_settings import read_clock


class ReadCareRecord(ToolInput):
    """Whether each time of a repeating reminder, such as a medicine, was done, skipped or missed, and who said so."""

    which: str = Field("", description="A person's name, or words from the reminder's text. Empty for all")
    period: str = Field("", description='In English: "this week", "yesterday", "last 30 days"')
    part: int = Field(1, ge=1)


class ChangeCarers(ToolInput):
    """Change who is told when a reminder is not done, or by when."""

    which: str = Field(description="Words from its text, or the name of the person whom it is for")
    add: str = Field("", description='"me, Tom"')
    remove: str = Field("", description='Names, or "everyone"')
    by: str = Field("", description='"20:00"')


@dataclass
class CareTools:
    records: CareRecordService
    sharing: CareSharingService
    handlers: CareHandlers

    def all(self) -> list[Tool]:
        return [
            tool_on_request("care_record", ReadCareRecord, self._record, Permission.READ, runs_alone=True),
            tool_on_request("change_carers", ChangeCarers, self._change_carers, Permission.CHANGE, confirms=True),
        ]

    async def _record(self, call: ToolContext, given: ReadCareRecord) -> ToolResult:
        turn = call.turn
        if (span := read_past_period(given.period or USUAL_PERIOD, turn.now, turn.person.region)) is None:
            raise ToolFailed(Fault.LOGIC, 'the period is not understood; give one such as "last 14 days" or a date')
        reader, found = await self.handlers.find(turn, given.which)
        if not found.candidates:  # The words may be in another language than the reminder's text.
            reader, found = await self.handlers.find(turn, "")
        records = await self.records.records(reader, found.candidates, *span)
        if reader.room != turn.room:
            return call.show_in(reader, formatting.records(reader, records, span[0]))
        if any(record.reminder.is_outside_text_for(turn.person.id) for record in records):
            call.note_outside_text()
        call.cite(id for record in records for id in record.reminder.sources)

        def local(at: datetime | None) -> str | None:
            return f"{at.astimezone(turn.now.tzinfo):%a %Y-%m-%d %H:%M}" if at else None

        rows: list[object] = []
        for record in records:
            rows.append(
                {
                    "routine": shortened(record.reminder.text, 200),
                    "for": formatting.names_of(record.people) or "everyone",
                    "carers": [carer.name for carer in record.carers],
                    "doses_that_follow": len(record.doses),
                    "earlier_doses_left_out": record.left_out,
                }
            )
            rows += [
                {"due": local(dose.due_at), "status": dose.status}
                | ({"for": dose.person.name} if dose.person and len(record.people) > 1 else {})
                | ({"said_by": dose.said_by.name, "said_at": local(dose.said_at)} if dose.said_by else {})
                for dose in record.doses
            ]
        note = f"missed means that nobody has said that it was done. The record goes back {RECORD_KEPT.days} days."
        return ToolResult({**records_in_parts(rows, given.part), "note": note})

    async def _change_carers(self, call: ToolContext, given: ChangeCarers) -> ToolResult:
        clock, is_all = read_clock(given.by), given.remove.lower() == "everyone"
        if (given.by and clock is None) or not (given.add or given.remove or given.by):
            raise ToolFailed(Fault.LOGIC, 'give add, remove, or a time such as "20:00" as by')
        change = CarerChange(
            add=names_in(given.add),
            remove=[] if is_all else names_in(given.remove),
            removes_all=is_all,
            by=f"{clock:%H:%M}" if clock else "",
        )
        turn, found = await self.handlers.find(call.turn, given.which, any_reminder=True)
        if not found.candidates:
            raise ToolFailed(Fault.UNAVAILABLE, "no reminder here has those words; list_reminders shows them")
        show = call.show if turn.room == call.turn.room else call.show_privately
        if (reminder := found.only) is None:
            return show(await self.handlers.which_routine(turn, found.candidates, change))
        call.require_approval_unless_said(*(name for name in change.add if name != "me"))
        permitted = await self.sharing.authorize(turn, reminder.person, reminder.id, change)
        if isinstance(permitted, ChangeRefused):
            return show(carers_reply(turn, permitted))

        async def apply() -> ToolResult:
            return show(carers_reply(turn, await self.sharing.apply(turn, permitted)))

        return await call.commit(apply)
