"""Puts commitments that have a date on the agenda."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.core import Room, UserContext
from bot.core.ports import AgendaEntry
from bot.features.team.service import TeamService
from bot.infra.i18n import Markup


@dataclass
class CommitmentAgenda:
    service: TeamService

    async def entries(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        entries = []
        find = self.service.commitments if user.room else self.service.own_commitments
        for item in await find(user, rooms):
            details, zone = item.details, user.now.tzinfo
            at, deadline = details.due_at(zone), details.deadline(zone)
            if details.state == "open" and at and deadline and deadline > start and at < end:
                whose = details.owner_name if user.room else item.room.title if item.room else ""
                text = str(user.t("team.agenda", task=Markup(details.task)))
                id, in_room = item.fact.id, item.room is not None
                entries.append(
                    AgendaEntry(id, at, text, not details.has_time, None, whose, [id], in_room, "commitment")
                )
        return entries
