"""Tells a member who takes someone to an event of a change that was made where they could not see it."""

from dataclasses import dataclass

from bot.core import Reply, Turn, say
from bot.core.services.events.formatting import as_news
from bot.core.services.events.models import EventSaved
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.names import people_named
from memory.calendar import CalendarEvent


@dataclass
class TakerNotices:
    directory: PeopleDirectory

    async def tell(self, turn: Turn, saved: EventSaved) -> None:
        """Nobody is told in a moderated room, or in one that hides earlier talk from some of its members."""
        stored = saved.new or saved.old
        if saved.is_unchanged or not (stored and stored.room) or turn.room:
            return
        if stored.room.is_moderated or stored.room.hidden_before:
            return
        old, new = (each.event if each else None for each in (saved.old, saved.new))
        members = await self.directory.members([stored.room])
        for name in _takers(old, new):
            named = people_named(name, members)
            if len(named) == 1 and named[0].id != turn.person.id:
                theirs = turn.privately_to(named[0])
                words = as_news(theirs.t, old or stored.event, stored.event, theirs.now, theirs.now.tzinfo)
                key = "events.for_taker" if new else "events.for_taker_cancelled"
                text = theirs.t(key, room=stored.room.title, name=turn.person.name, event=words)
                say(theirs, Reply(text, [stored.id], untrusted=True))


def _takers(old: CalendarEvent | None, new: CalendarEvent | None) -> list[str]:
    """Returns the usual takers, and those of the occurrences that differ between the two."""
    before, after = (set(each.changed) if each else set() for each in (old, new))
    return sorted({each.takes for each in (old, new, *(before ^ after)) if each and each.takes})
