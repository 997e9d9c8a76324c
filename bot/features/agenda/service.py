"""Collects what is coming from every feature. It asks the platform, so call it outside a transaction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from adapters.common.markdown import plain as plain_text
from bot.core import Room, UserContext
from bot.core.ports import AgendaEntry
from bot.core.registry import PluginRegistry
from bot.core.services.people.notifications import next_time
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reading.service import ReadingService
from bot.core.services.shared.followers import Following
from bot.features.agenda.attribution import caveat_of, source_of
from bot.infra.i18n import shortened
from bot.timeparse import without_times
from memory import Fact
from memory.facts.views import with_disputes_marked
from memory.memory import Memory
from memory.text.normalization import plain
from memory.text.terms import terms

BEHIND = "behind"  # The notice with this id says that some talk is unread, and belongs to no day.


@dataclass
class AgendaService:
    registry: PluginRegistry
    visibility: VisibilityService
    memory: Memory
    reading: ReadingService
    following: Following

    async def between(self, user: UserContext, start: datetime, end: datetime) -> list[AgendaEntry]:
        warning, rooms = await self.reading.catch_up(user), await self.visibility.rooms(user)
        sources = [plugin.agenda for plugin in self.registry.plugins if plugin.agenda]
        entries = [entry for source in sources for entry in await source(user, rooms, start, end)]
        if warning:
            entries.append(AgendaEntry(BEHIND, start, plain_text(warning), all_day=True, kind="notice"))
        return sorted(
            entries, key=lambda entry: (entry.start.astimezone(user.now.tzinfo).date(), not entry.all_day, entry.start)
        )

    async def events(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        """Returns the dated facts of this place and of the rooms that it may use."""
        scope = await self.visibility.scope(user)
        entries: dict[tuple[datetime, str], AgendaEntry] = {}
        # The other side of a dispute may lie after the end.
        facts = with_disputes_marked(await self.memory.facts.upcoming(scope, everyone=True))
        in_doubt = await self.following.in_doubt(user, {fact.id: fact.person for fact in facts})
        for fact in sorted(facts, key=lambda fact: bool(fact.claimed_in)):  # A claim never hides the room's own word.
            assert fact.event_at
            # A date is stored as its speaker's midnight, which is the evening before for a reader further west.
            at = fact.event_at.astimezone(user.now.tzinfo) + timedelta(hours=12 * fact.all_day)
            at = datetime.combine(at.date(), time.min, at.tzinfo) if fact.all_day else at
            is_event = fact.kind not in ("commitment", "preference")  # The team feature lists commitments.
            if (start.date() <= at.date() if fact.all_day else start <= at) and at < end and is_event:
                title, caveat = title_of(fact), caveat_of(user, fact, is_in_doubt=fact.id in in_doubt)
                room = next((room.title for room in rooms if room.id in fact.rooms and room != user.room), "")
                source = source_of(user, fact, room)
                entry = AgendaEntry(
                    fact.id, at, title, fact.all_day, source=source, derived_from=[fact.id], caveat=caveat
                )
                entries.setdefault((at, plain(title)), entry)
        return list(entries.values())

    async def today(self, user: UserContext) -> list[AgendaEntry]:
        return await self.between(user, user.now, next_time(time.min, user.now))


def title_of(fact: Fact) -> str:
    """Returns a fact's words without the date and time, which the agenda gives."""
    if title := fact.details.get("title"):
        return shortened(title, 120)
    words = " ".join(without_times(fact.text, fact.said_at).split()).strip(" ,.，。") if len(fact.text) < 300 else ""
    words = re.sub(r"(?i)^(?:is planning|has|have|i have) (?:an? )?| (?:is|are)$", "", words)
    words = words or shortened(fact.text, 200)
    # One word, such as "Birthday", needs a name.
    if fact.subject == "self" and fact.speaker and len(terms(words)) == 1:
        return f"{fact.speaker}: {words}"
    return words[0].upper() + words[1:]
