"""/decisions"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final

from bot.core import Phrases, Room, Turn, log_message, say, say_not_found
from bot.core.phrases import LONGEST_PHRASE
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.features.team import formatting
from bot.features.team.models import ChangeSource, Decision, DecisionHistory, SaveDecision, Tracked, WithdrawDecision
from bot.features.team.service import TeamService
from bot.infra.i18n import paragraphs
from memory import NotFound

DECISIONS_PHRASES = Phrases(
    (r"what (?:did|have) we decided?(?: (?:about|on) (.{1,80}))?", r"\1"),
    (r"我们决定了(?:什么|啥)", ""),
)

_CHANGE = re.compile(r"(?:(.{1,60}?) )??(add|dispute|drop|添加|反对|撤销) (.+)", re.IGNORECASE | re.DOTALL)
_STATEMENT = re.compile(r"(?:([^:：]{1,60})(?::\s|：)\s*)?(.+?)(?:(?:,? because |[，,]?因为)(.+))?", re.I | re.DOTALL)


def room_to_change(turn: Turn, rooms: Sequence[Room]) -> Room | None:
    """Returns the one room that is meant. Among several, that is the room in which the person speaks."""
    return rooms[0] if len(rooms) == 1 else turn.room if turn.room in rooms else None


@dataclass
class DecisionHandlers:
    service: TeamService
    visibility: VisibilityService
    announcer: FactAnnouncer

    async def command(self, turn: Turn, words: str) -> None:
        rooms = await self.visibility.rooms(turn)
        change = _CHANGE.fullmatch(words[:LONGEST_PHRASE])
        named_rooms = rooms_named(change[1] or "" if change else words, rooms)
        if change and (named_rooms or not change[1]):
            return await self._change(turn, named_rooms or rooms, change[2].lower(), change[3], words)
        about = "" if named_rooms else words
        histories = await self.service.decision_histories(turn, named_rooms or rooms, about)
        if histories := [each for each in histories if not named_rooms or each.current.room in named_rooms]:
            return say(turn, formatting.decision_list(turn, histories, in_full=bool(about)))
        nothing = turn.t("team.no_decisions" if about else "team.none_decided")
        return say_not_found(turn, paragraphs(nothing, turn.t("team.decisions_how")))

    async def withdraw_chosen(self, turn: Turn, button: WithdrawDecision) -> None:
        items = await self.service.decisions(turn, await self.visibility.rooms(turn))
        if item := next((item for item in items if item.fact.id == button.fact), None):
            await self._write(turn, "", partial(self._withdraw, item))
        else:
            say(turn, turn.t("team.changed_since"))

    async def save(self, turn: Turn, saved: SaveDecision) -> None:
        if room := next((room for room in await self.visibility.rooms(turn) if room.id == saved.room), None):
            await self._write(turn, "", partial(self._record, room, saved.decision))
        else:
            say(turn, turn.t("team.changed_since"))

    async def _change(self, turn: Turn, rooms: Sequence[Room], verb: str, words: str, typed: str) -> None:
        statement = _STATEMENT.fullmatch(words.strip())
        room = room_to_change(turn, rooms)
        if room is None or statement is None:
            return say(turn, turn.t("team.decisions_room" if statement else "team.decisions_how"))
        if verb in ("drop", "撤销"):
            found = await self.service.to_withdraw(turn, rooms, words)
            if isinstance(found, Tracked):
                return await self._write(turn, typed, partial(self._withdraw, found))
            return say(turn, formatting.which_decision(turn, found))
        is_disputed = verb in ("dispute", "反对")
        if is_disputed and not statement[1]:
            return say(turn, turn.t("team.decisions_how"))
        state: Final = "disagreement" if is_disputed else "decided"
        new = Decision(topic=statement[1] or statement[2], text=statement[2], state=state, why=statement[3] or "")
        return await self._write(turn, typed, partial(self._record, room, new))

    async def _record(self, room: Room, new: Decision, origin: ChangeSource) -> None:
        turn, stored = origin.turn, await self.service.record_decision(origin, room, new)
        say(turn, formatting.decision_stored(turn, stored))
        await self.announcer.offer(turn, stored.current.offers if isinstance(stored, DecisionHistory) else ())

    async def _withdraw(self, item: Tracked[Decision], origin: ChangeSource) -> None:
        turn, ended = origin.turn, await self.service.withdraw(origin, item)
        say(turn, formatting.decision_withdrawn(turn, ended))
        await self.announcer.offer(turn, ended.offers if isinstance(ended, Tracked) else ())

    async def _write(self, turn: Turn, typed: str, change: Callable[[ChangeSource], Awaitable[None]]) -> None:
        async def write() -> None:
            try:
                await change(ChangeSource(turn, await log_message(turn, "command", f"/decisions {typed}")))
            except NotFound:
                say(turn, turn.t("team.changed_since"))

        await turn.work.commit_and_finish(write)
