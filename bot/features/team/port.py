"""Lets other features record a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Reply, Room, Turn
from bot.features.team import formatting
from bot.features.team.models import ChangeSource, Decision
from bot.features.team.service import TeamService


@dataclass
class DecisionsPort:
    service: TeamService

    async def record(self, turn: Turn, room: Room, topic: str, text: str, why: str, sources: Sequence[str]) -> Reply:
        origin, new = (
            ChangeSource(turn, None, derived_from=sources),
            Decision(topic=topic, text=text, state="decided", why=why),
        )
        return formatting.decision_stored(turn, await self.service.record_decision(origin, room, new))
