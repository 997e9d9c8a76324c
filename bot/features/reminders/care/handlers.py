"""/care, its plain-language forms, and the buttons about carers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Reply, Turn, log_message, say
from bot.core.choosing import Option, which_one
from bot.core.phrases import Phrases
from bot.core.services.people.directory import names_in
from bot.core.services.shared.models import Denial
from bot.core.speaking import say_not_found
from bot.features.reminders import formatting as reminder_formatting
from bot.features.reminders.care import formatting
from bot.features.reminders.care.doses import DoseService
from bot.features.reminders.care.models import CarerChange, CarersButton, CarersChanged
from bot.features.reminders.care.periods import read_past_period, split_off_time
from bot.features.reminders.care.records import CareRecordService
from bot.features.reminders.care.sharing import CarersOutcome, CareSharingService
from bot.features.reminders.handlers.update import UpdateHandlers
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.models import DoseOutcome, Reminder, Settle
from bot.features.reminders.outcomes import ChangeRefused
from bot.infra.i18n import shortened
from bot.timeparse.clock_settings import read_clock
from memory.text.lookup import LookupResult

USUAL_PERIOD = "last 7 days"
ONLY_READS = r"(?!(?i:done|skip|open|carers)\b|完成|跳过|未完成|照护人).*"
PHRASES = Phrases(
    (r"i(?:['’]ve| have)? (?:just |already )?(?:taken|took) (?:them|(?:my |the )(.+)|(.+['’]s))", r"done me \1\2"),
    (r"i (?:skipped|didn['’]?t take|did not take) (?:them|(?:my |the )(.+)|(.+['’]s))", r"skip me \1\2"),
    (r"(?:did|has) (\S+) taken? (?:her|his|their|the) (.+)", r"\1 \2"),
    (r"我?(?:已经)?吃过?药了", "done me"),
)

_OUTCOMES: dict[str, DoseOutcome | None] = {"done": "done", "skip": "skipped", "open": None}
_OUTCOMES |= {"完成": "done", "跳过": "skipped", "未完成": None}
_CARERS = re.compile(r"(?:(?P<which>.*?)[:：] *)??(?P<verb>add |remove |by |添加|移除)(?P<value>.+)", re.I | re.DOTALL)


def carers_reply(turn: Turn, outcome: CarersOutcome) -> Reply:
    if isinstance(outcome, CarersChanged):
        return formatting.carers_changed(turn, outcome)
    if isinstance(outcome, ChangeRefused | Denial):
        return reminder_formatting.updated(turn, outcome)
    return Reply(formatting.carer_refusal(turn, outcome))


@dataclass
class CareHandlers:
    records: CareRecordService
    sharing: CareSharingService
    doses: DoseService
    changes: UpdateHandlers
    listing: ReminderListing

    async def command(self, turn: Turn, words: str) -> None:
        verb, _, rest = words.partition(" ")
        if verb.lower() in _OUTCOMES:
            await self._settle(turn, rest.strip(), _OUTCOMES[verb.lower()])
        elif verb.lower().rstrip(":：") in ("carers", "照护人"):
            await self._carers(turn, rest.strip())
        else:
            await self._show(turn, words)

    async def change_carers(self, turn: Turn, button: CarersButton) -> None:
        permitted = await self.sharing.authorize(turn, button.maker, button.id, button)
        if isinstance(permitted, ChangeRefused):
            return say(turn, carers_reply(turn, permitted))

        async def apply() -> None:
            await log_message(turn, "command", turn.request or turn.text)
            say(turn, carers_reply(turn, await self.sharing.apply(turn, permitted)))

        return await turn.work.commit_and_finish(apply)

    async def find(self, turn: Turn, words: str, *, any_reminder: bool = False) -> tuple[Turn, LookupResult[Reminder]]:
        """Returns the routines that the words name, and where to answer: in private, unless the room may see all."""

        async def named(place: Turn) -> LookupResult[Reminder]:
            among = await self.records.routines(place)
            found = await self.records.named(place, words, among)
            if any_reminder and not found.exact:
                others = [each for each in await self.records.audience.all_visible(place) if not each.keeps_record]
                return await self.records.named(place, words, [*among, *others])
            return found

        found = await named(turn)
        if turn.room:
            own = await named(private := turn.in_private_chat())
            if {each.id for each in own.candidates} - {each.id for each in found.candidates}:
                return private, own
        return turn, found

    async def which_routine(self, turn: Turn, found: Sequence[Reminder], change: CarerChange) -> Reply:
        options = [
            Option(
                reminder_formatting.line(turn, each, await self.listing.whose(turn, each)),
                each.payload(CarersButton, **change.model_dump()),
                each.sources,
            )
            for each in found
        ]
        return which_one(turn, options)

    async def _show(self, turn: Turn, words: str) -> None:
        which, period = split_off_time(words, turn.now, turn.person.region)
        if (span := read_past_period(period or USUAL_PERIOD, turn.now, turn.person.region)) is None:
            return say_not_found(turn, turn.t("care.usage"))
        reader, found = await self.find(turn, which)
        if which and not found.candidates:
            return say_not_found(turn, turn.t("care.not_found", words=shortened(words, 80)))
        return await self._say_records(reader, found.candidates, *span)

    async def _settle(self, turn: Turn, words: str, outcome: DoseOutcome | None) -> None:
        which, when = split_off_time(words, turn.said_at, turn.person.region)
        reader, found = await self.find(turn, which)
        change, routines = Settle(outcome=outcome, words=when), found.candidates
        if not which:
            routines = [each for each in routines if each.involves(turn.person.id)]
            routines = [each for each in routines if turn.person.id in each.subjects] or routines
        if not routines:
            key = "care.not_found" if which else "care.no_routines"
            return say_not_found(turn, turn.t(key, words=shortened(which, 80)))
        doses = await self.doses.meant(reader, routines, change) or LookupResult()
        return await self.changes.settle(reader, doses if found.exact else LookupResult(near=doses.candidates), change)

    async def _carers(self, turn: Turn, words: str) -> None:
        asked = _CARERS.fullmatch(words)
        which = ((asked["which"] or "") if asked else words).strip()
        reader, found = await self.find(turn, which, any_reminder=True)
        if not found.candidates:
            return say(turn, turn.t("care.not_found" if which else "care.no_routines", words=shortened(which, 80)))
        if asked is None:
            today = turn.now.replace(hour=0, minute=0, second=0, microsecond=0)
            routines = [each for each in found.candidates if each.keeps_record]
            return await self._say_records(reader, routines, today, today + timedelta(days=1))
        verb, value = asked["verb"].strip().lower(), asked["value"].strip()
        if verb == "by":
            if (clock := read_clock(value)) is None:
                return say(turn, turn.t("care.not_a_time", words=shortened(value, 80)))
            change = CarerChange(by=f"{clock:%H:%M}")
        elif verb in ("add", "添加"):
            change = CarerChange(add=names_in(value))
        else:
            is_all = value.lower() in ("all", "everyone", "所有人")
            change = CarerChange(remove=[] if is_all else names_in(value), removes_all=is_all)
        if found.only:
            return await self.change_carers(reader, found.only.payload(CarersButton, **change.model_dump()))
        return say(reader, await self.which_routine(reader, found.candidates, change))

    async def _say_records(self, turn: Turn, routines: Sequence[Reminder], start: datetime, end: datetime) -> None:
        say(turn, formatting.records(turn, await self.records.records(turn, routines, start, end), start))
