"""Turns what a person said into a new event or an edit, for the command, the tool, the page and overheard talk."""

import asyncio
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from bot.core import Room, Turn, UserContext
from bot.core.services.events.models import EventOrigin, EventOutcome, EventRefused, StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.people.directory import PeopleDirectory, names_in
from bot.core.services.people.names import people_named
from bot.features.events.models import EventRequest, EventWords
from bot.ical.editing import EditRefused, EventEdit
from bot.ical.expansion import next_occurrence, occurrences
from bot.ical.parsing import new_event, read_days, read_times
from bot.timeparse.extraction import parse_time_only
from memory.calendar import DAY, UNKNOWN_TAKER, CalendarEvent, rule_fields
from memory.text.lookup import LookupResult, look_up
from memory.text.normalization import fold
from memory.text.time.parts import DATE

_ME = ("me", "i", "我")


@dataclass(frozen=True)
class UnreadTime:
    words: str


@dataclass(frozen=True)
class NeedsExtent:
    """A series is to move, and the words do not say whether only its next time does."""

    stored: StoredEvent
    request: EventRequest
    next_day: date


RequestOutcome = EventOutcome | UnreadTime | NeedsExtent


@dataclass
class EventRequests:
    """Call `add` and `change` in a transaction."""

    events: EventService
    directory: PeopleDirectory

    async def find(self, user: UserContext, title: str, on: str = "") -> LookupResult[StoredEvent]:
        """Returns the coming events that a title may mean. A day, and then this place, choose among namesakes."""
        coming = [each for each in await self.events.visible(user, user.now.date()) if each.fact.live]
        coming = [each for each in coming if each.event.last_day >= user.now.date().isoformat()]
        found = look_up(title, coming, lambda each: [each.event.title, " ".join([each.event.title, *each.event.goes])])
        days = read_days(on, user.now, user.person.region) if on else None
        if days and days.first_day and days.first_day == days.last_day:
            day = (start := datetime.combine(days.first_day, time.min, user.now.tzinfo)), start + DAY
            then = [each for each in found.exact if await asyncio.to_thread(occurrences, each.event, *day)]
            found = replace(found, exact=then or found.exact)
        return replace(
            found, exact=[each for each in found.exact if user.room and each.room == user.room] or found.exact
        )

    async def add(
        self, turn: Turn, room: Room | None, words: EventWords, origin: EventOrigin, times: EventEdit | None = None
    ) -> RequestOutcome:
        """`times` stands for `words.when`, if that has been read already."""
        now = turn.said_at
        if (times := times or read_times(words.when, now, turn.person.region)) is None:
            return UnreadTime(words.when)
        try:
            event = new_event(words.title or "", _with_words(turn, times, words), now)
        except EditRefused as refusal:
            return EventRefused(refusal.problem, cause=str(refusal))
        is_zone_assumed = not (turn.knows_zone or times.zone or event.all_day)
        return await self.events.add(turn, room, event.replace(is_zone_assumed=is_zone_assumed), origin)

    async def change(
        self, turn: Turn, stored: StoredEvent, request: EventRequest, origin: EventOrigin
    ) -> RequestOutcome:
        now, region, event = turn.said_at, turn.person.region, stored.event
        days = read_days(request.on, now, region) if request.on else EventEdit()
        if (days := days or await self._days_of(turn, request.on)) is None:
            return UnreadTime(request.on)
        since = max(now, datetime.combine(days.first_day, time.min, now.tzinfo)) if days.first_day else now
        upcoming = await asyncio.to_thread(next_occurrence, event, since)
        if request.covers == "next" and upcoming:
            days = EventEdit(first_day=upcoming.start.date())
        usual = (upcoming.event if upcoming else event).begins_at.astimezone(now.tzinfo)
        times = _new_times(request.words.when, now, region, usual, days, event) if request.words.when else EventEdit()
        if times is None:
            return UnreadTime(request.words.when)
        if upcoming and event.repeats and times.moves and not (days.first_day or times.rule or request.covers):
            return NeedsExtent(stored, request, upcoming.start.date())
        extent = {"first_day": days.first_day, "last_day": days.last_day, "cancels": request.cancels}
        return await self.events.edit(
            turn, stored, _with_words(turn, times, request.words).model_copy(update=extent), origin
        )

    async def with_taker_wanted(self, turn: Turn, words: EventWords, times: EventEdit | None) -> EventWords:
        """With no model to tell, someone who is taken to other events and is not in the chat counts as a child."""
        if words.takes is not None or not (words.goes and times and times.clock):
            return words
        events = await self.events.visible(turn, turn.now.date())
        taken = {fold(name) for each in events if each.event.takes for name in each.event.goes}
        members = await self.directory.all_members({each.room.id: each.room for each in events if each.room}.values())
        going = names_in(words.goes)
        are_children = all(fold(name) in taken and not people_named(name, [turn.person, *members]) for name in going)
        return words.model_copy(update={"takes": UNKNOWN_TAKER}) if going and are_children else words

    async def _days_of(self, user: UserContext, title: str) -> EventEdit | None:
        """Another event, such as a holiday, can stand for its days."""
        stored = (await self.find(user, title)).only
        if stored is None or stored.event.repeats:
            return None
        return EventEdit(first_day=stored.event.begins_at.date(), last_day=date.fromisoformat(stored.event.last_day))

    async def keep_wall_times(self, turn: Turn) -> None:
        """Someone who said 15:00 before Kith knew their zone meant 15:00 in that zone."""
        for stored in await self.events.visible(turn.in_private_chat(), turn.now.date()):
            if stored.event.is_zone_assumed and stored.fact.person == turn.person.id and stored.event.zone != turn.zone:
                zoned = {"zone": turn.zone, "is_zone_assumed": False}
                changed = tuple(each.replace(**zoned) for each in stored.event.changed)
                await self.events.replace(
                    turn.in_private_chat(), stored, stored.event.replace(**zoned, changed=changed)
                )


def _new_times(
    words: str, now: datetime, region: str | None, usual: datetime, days: EventEdit, event: CalendarEvent
) -> EventEdit | None:
    times = read_times(words, now, region, usual)
    if times and times.rule:
        # A repeat that is stated anew starts when the change does, and not before the series has begun.
        since = max(now, event.aware(days.first_day) if days.first_day else now).astimezone(now.tzinfo)
        times = read_times(words, since, region) or times
        is_usual_rule = [rule_fields(times.rule or "")] == [_endless(rule) for rule in event.rules]
        return times.model_copy(update={"day": None}) if is_usual_rule else times
    if times and times.day and days.first_day and event.repeats:
        # "Monday's lesson is on Tuesday" means the Tuesday of that week, however far ahead that is.
        same_week = read_times(words, max(now, usual - (usual.weekday() + 1) * DAY), region, usual)
        return same_week if same_week and _names_only_a_weekday(words, now, region) else times
    return times


def _names_only_a_weekday(words: str, now: datetime, region: str | None) -> bool:
    parts = parse_time_only(words, now, region)
    return parts is not None and parts.has("weekdays") and not parts.without("weekdays").has(*DATE)


def _endless(rule: str) -> dict[str, str]:
    return {name: value for name, value in rule_fields(rule).items() if name not in ("UNTIL", "COUNT")}


def _with_words(user: UserContext, times: EventEdit, words: EventWords) -> EventEdit:
    def name(said: str) -> str:
        return user.person.name if fold(said) in _ME else " ".join(said.split())

    return times.model_copy(
        update={
            "title": " ".join(words.title.split()) or None if words.title else None,
            "place": None if words.place is None else " ".join(words.place.split()),
            "goes": None if words.goes is None else tuple(map(name, names_in(words.goes))),
            "takes": None if words.takes is None else name(words.takes),
        }
    )
