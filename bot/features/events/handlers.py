"""/event and its buttons."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core import Reply, Room, Turn, say
from bot.core.services.events.agenda import EventAgenda
from bot.core.services.events.models import AddEvent, EditEvent, EventOrigin, EventRefused, EventSaved
from bot.core.services.events.service import EventService
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.core.services.reading.service import ReadingService
from bot.core.turn import NotAllowed
from bot.core.turn_log import log_request
from bot.features.events import formatting
from bot.features.events.commands import (
    DURING,
    EventCommand,
    before_a_verb,
    read_command,
    titles_and_days,
    titles_and_times,
)
from bot.features.events.models import ChooseEvent, EventRequest
from bot.features.events.notifications import TakerNotices
from bot.features.events.requests import EventRequests, RequestOutcome
from bot.ical.expansion import next_occurrence
from bot.ical.parsing import read_days, read_times, split_times
from bot.infra.i18n import paragraphs
from memory.text.lookup import is_name_among

_LONGEST_COMMAND = 1200


@dataclass
class EventHandlers:
    events: EventService
    requests: EventRequests
    agenda: EventAgenda
    reading: ReadingService
    membership: MembershipService
    visibility: VisibilityService
    takers: TakerNotices

    async def command(self, turn: Turn, arguments: str) -> None:
        if len(arguments) > _LONGEST_COMMAND:
            return say(turn, formatting.outcome(turn, EventRefused("too_long")))
        command = read_command(arguments)
        if command.verb != "add" or not command.text:
            await self.reading.catch_up(turn)
        if not command.text:
            return say(turn, await self._overview(turn))
        act = await (self._add(turn, command) if command.verb == "add" else self._change(turn, command))

        async def commit() -> None:
            say(turn, await act(EventOrigin(await log_request(turn, f"/event {arguments}"))))

        return await turn.work.commit_and_finish(commit)

    async def choose(self, turn: Turn, choice: ChooseEvent) -> None:
        turn = replace(turn, asked_at=datetime.fromisoformat(choice.said_at))
        stored, origin = await self.events.get(turn, choice.id), EventOrigin(derived_from=choice.derived_from)
        result = await self.requests.change(turn, stored, choice.request, origin) if stored else EventRefused("gone")
        say(turn, await self.conclude(turn, result))

    async def add_requested(self, turn: Turn, request: AddEvent) -> None:
        room = next((room for room in await self.visibility.rooms(turn) if room.id == request.room), None)
        if request.room and room is None:
            return say(turn, turn.t("shared.left_room"))
        origin = EventOrigin(None, request.derived_from, request.untrusted)
        return say(turn, await self.conclude(turn, await self.events.add(turn, room, request.event, origin)))

    async def edit_requested(self, turn: Turn, request: EditEvent) -> None:
        stored, origin = (
            await self.events.get(turn, request.id),
            EventOrigin(None, request.derived_from, request.untrusted),
        )
        result = await self.events.edit(turn, stored, request.edit, origin) if stored else EventRefused("gone")
        say(turn, await self.conclude(turn, result))

    async def conclude(self, turn: Turn, result: RequestOutcome) -> Reply:
        """Tells whoever drives of a change that they have not seen, and returns the answer for the person."""
        saved = result.new if isinstance(result, EventSaved) else None
        if isinstance(result, EventSaved):
            await self.takers.tell(turn, result)
        return formatting.outcome(turn, result, await self.agenda.warned_of(turn, saved) if saved else ())

    async def calendar_named(self, turn: Turn, name: str) -> Room | None:
        """Returns the room whose calendar is meant, or None for the person's own. Raises `NotAllowed`."""
        if not name:
            return turn.room
        rooms = await (self.visibility.rooms(turn) if turn.room else self.membership.rooms_here(turn))
        if len(named := rooms_named(name, rooms)) != 1:
            raise NotAllowed(turn.t("events.which_room", rooms=", ".join(room.title for room in rooms) or "-"))
        return named[0]

    async def _overview(self, turn: Turn) -> Reply:
        found = [each for each in await self.events.visible(turn, turn.now.date()) if each.fact.live]
        firsts = await asyncio.to_thread(lambda: [next_occurrence(each.event, turn.now) for each in found])
        coming = {at: first.start for at, first in enumerate(firsts) if first}
        return formatting.overview(turn, [found[at] for at in sorted(coming, key=coming.__getitem__)])

    async def _add(self, turn: Turn, command: EventCommand) -> Callable[[EventOrigin], Awaitable[Reply]]:
        room = await self.calendar_named(turn, command.room)
        split = split_times(command.text, turn.said_at, turn.person.region)
        meant = before_a_verb(command.text)
        is_a_change = bool(meant and (await self.requests.find(turn, meant)).exact)

        async def add(origin: EventOrigin) -> Reply:
            if is_a_change:
                return Reply(paragraphs(turn.t("events.verb_first"), turn.t("events.how")))
            if split is None:
                return Reply(turn.t("events.no_time_and_title"))
            words = command.words.model_copy(update={"title": split[1]})
            words = await self.requests.with_taker_wanted(turn, words, split[0])
            return await self.conclude(turn, await self.requests.add(turn, room, words, origin, split[0]))

        return add

    async def _change(self, turn: Turn, command: EventCommand) -> Callable[[EventOrigin], Awaitable[Reply]]:
        now, region, text, when = turn.said_at, turn.person.region, command.text, ""
        if command.verb == "move":
            readings = list(titles_and_times(text))
            readable = [each for each in readings if read_times(each[1], now, region, now)]
            text, when = next(iter(readable or readings[-1:]), (text, ""))
        found, title, on = await self.requests.find(turn, text), text, ""
        if not any(is_name_among(text, [each.event.title]) for each in found.exact):
            dated = (each for each in titles_and_days(text) if read_days(each[1], now, region))
            during = DURING.fullmatch(text)
            title, on = (during[1], during[2]) if during else next(dated, (text, ""))
            found = await self.requests.find(turn, title, on)
        words = command.words.model_copy(update={"when": when})
        request = EventRequest(cancels=command.verb == "cancel", on=on, words=words)

        async def change(origin: EventOrigin) -> Reply:
            if not request.cancels and request.words == EventRequest().words:
                return Reply(turn.t("events.how"))
            if found.only is None:
                return formatting.which_event(turn, title, found.candidates, request)
            return await self.conclude(turn, await self.requests.change(turn, found.only, request, origin))

        return change
