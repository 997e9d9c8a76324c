"""Collects what is coming, and words it for a reader. It asks the platform, so call it outside a transaction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from babel.dates import format_skeleton

from bot.core import Reply, Room, Turn, UserContext, say
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.notifications import next_time
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse import without_times
from memory import Fact
from memory.memory import Memory
from memory.text.normalization import plain
from memory.text.terms import terms

_LISTED = 40


@dataclass
class AgendaService:
    """Provides the `Agenda` port."""

    registry: PluginRegistry
    membership: MembershipService
    memory: Memory

    async def between(self, user: UserContext, start: datetime, end: datetime) -> list[AgendaEntry]:
        rooms = await self.membership.rooms_here(user)
        sources = [plugin.agenda for plugin in self.registry.plugins if plugin.agenda]
        entries = [entry for source in sources for entry in await source(user, rooms, start, end)]
        return sorted(
            entries, key=lambda entry: (entry.start.astimezone(user.now.tzinfo).date(), not entry.all_day, entry.start)
        )

    async def events(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        """The dated facts of this place, and in private those of the person's rooms too."""
        scope = replace(user.scope, member_of=tuple(room.id for room in rooms))
        entries: dict[tuple[datetime, str], AgendaEntry] = {}
        for fact in await self.memory.facts.upcoming(scope, end + timedelta(hours=12), everyone=True):
            assert fact.event_at
            # A date is stored as its speaker's midnight, which is the evening before for a reader further west.
            at = fact.event_at.astimezone(user.now.tzinfo) + timedelta(hours=12 * fact.all_day)
            at = datetime.combine(at.date(), time.min, at.tzinfo) if fact.all_day else at
            is_event = fact.kind not in ("commitment", "preference")  # the team feature knows whose a commitment is
            if (start.date() <= at.date() if fact.all_day else start <= at) and at < end and is_event:
                is_theirs, title = fact.person == user.person.id, title_of(fact)
                room = next((room.title for room in rooms if room.id in fact.rooms and not user.room), "")
                source = "" if is_theirs and not user.room else ", ".join(filter(None, [fact.speaker, room]))
                entry = AgendaEntry(fact.id, at, title, fact.all_day, source=source, quotes=[fact.id])
                entries.setdefault((at, plain(title)), entry)
        return list(entries.values())

    async def show_today(self, turn: Turn) -> None:
        say_entries(turn, await self.today(turn), turn.t("agenda.today"), turn.t("agenda.empty_day"))

    async def today(self, user: UserContext) -> list[AgendaEntry]:
        return await self.between(user, user.now, next_time(time.min, user.now))


def title_of(fact: Fact) -> str:
    """Without the date and time, which the agenda gives."""
    if title := fact.details.get("title"):
        return shortened(title, 120)
    words = " ".join(without_times(fact.text, fact.said_at).split()).strip(" ,.，。") if len(fact.text) < 300 else ""
    words = re.sub(r"(?i)^(?:is planning|has|have|i have) (?:an? )?| (?:is|are)$", "", words) or shortened(
        fact.text, 200
    )
    if fact.subject == "self" and fact.speaker and len(terms(words)) == 1:  # such as "Birthday"
        return f"{fact.speaker}: {words}"
    return words[0].upper() + words[1:]


def lines_of(user: UserContext, entries: Sequence[AgendaEntry], *, with_days: bool) -> list[Markup]:
    def line(entry: AgendaEntry) -> Markup:
        start = entry.start.astimezone(user.now.tzinfo)
        day = (
            format_skeleton("MMMEd", start.replace(tzinfo=None), locale={"en": "en_GB"}.get(user.t.language, "zh"))
            if with_days
            else ""
        )
        until = f"–{entry.end.astimezone(start.tzinfo):%H:%M}" if entry.end and entry.end > start else ""
        when = f"{day} {'' if entry.all_day else f'{start:%H:%M}{until}'}".strip()
        text = user.t(
            "memory.noted" if entry.source else "memory.plain", text=shortened(entry.text, 200), notes=entry.source
        )
        return user.t("agenda.at", time=when, text=text) if when else text

    return [line(entry) for entry in entries]


def say_entries(
    turn: Turn,
    entries: Sequence[AgendaEntry],
    heading: Markup | None,
    otherwise: Markup,
    footer: Markup | None = None,
    *,
    with_days: bool = False,
) -> None:
    listed = paragraphs(heading, listing(turn, lines_of(turn, entries, with_days=with_days), _LISTED))
    say(
        turn,
        Reply(
            paragraphs(listed if entries else otherwise, footer),
            [id for entry in entries[:_LISTED] for id in entry.quotes],
            untrusted=any(entry.is_outside_text for entry in entries),
        ),
    )
