"""/decisions"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core import Phrases, Reply, Room, Turn, log_message, say, say_not_found
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.phrases import LONGEST_PHRASE
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.service import rooms_named
from bot.features.team.lines import decision_line
from bot.features.team.models import Decision, Grounds, Tracked, WithdrawDecision
from bot.features.team.service import TeamService
from bot.features.team.tracker import TeamTracker
from bot.infra.i18n import Markup, paragraphs
from memory import NotFound
from memory.text.lookup import look_up

DECISIONS_PHRASES = Phrases(
    (r"what (?:did|have) we decided?(?: (?:about|on) (.{1,80}))?", r"\1"),
    (r"我们决定了(?:什么|啥)", ""),
)

_LISTED = 30
_CHANGE = re.compile(r"(?:(.{1,60}?) )??(add|dispute|drop|添加|反对|撤销) (.+)", re.IGNORECASE | re.DOTALL)
_STATEMENT = re.compile(r"(?:([^:：]{1,60})(?::\s|：)\s*)?(.+?)(?:(?:,? because |[，,]?因为)(.+))?", re.I | re.DOTALL)


@dataclass
class DecisionHandlers:
    service: TeamService
    tracker: TeamTracker
    membership: MembershipService

    async def command(self, turn: Turn, words: str) -> None:
        rooms = await self.membership.rooms_here(turn)
        change = _CHANGE.fullmatch(words[:LONGEST_PHRASE])
        named = rooms_named(change[1] or "" if change else words, rooms)
        warning = await self.tracker.catch_up(turn, named or rooms)
        items = await self.service.decisions(turn, named or rooms)
        if change and (named or not change[1]):
            return await self._change(turn, named or rooms, items, change[2].lower(), change[3], words)
        about = words if not named else ""
        return await self._show(turn, items, about, warning)

    async def _show(self, turn: Turn, items: Sequence[Tracked[Decision]], about: str, warning: Markup | None) -> None:
        """Asked about one matter, it gives the whole trail."""
        earlier = await self.service.earlier(turn, items)

        def trail(item: Tracked[Decision]) -> str:
            return " ".join(f"{one.it.topic} {one.it.text}" for one in (item, *earlier[item.fact.id]))

        if about:
            topics = {item.it.topic for item in look_up(about, items, lambda item: [trail(item)]).candidates}
            items = [item for item in items if item.it.topic in topics]
        latest = {(item.fact.rooms, item.it.topic): place for place, item in enumerate(items)}
        lines = []
        for item in sorted(items, key=lambda one: (-latest[one.fact.rooms, one.it.topic], one.it.state)):
            before = earlier[item.fact.id]
            replaced = next((one.it for one in reversed(before) if one.it.state == "decided"), None)
            lines.append(decision_line(turn, item, None if about else replaced))
            lines += [turn.t("team.before", line=decision_line(turn, one)) for one in reversed(before) if about]
        if not lines:
            return say_not_found(turn, paragraphs(turn.t("team.no_decisions"), warning, turn.t("team.decisions_how")))
        quotes = [item.fact.id for item in items]
        return say(turn, Reply(paragraphs(listing(turn, lines, _LISTED), warning), quotes))

    async def _change(
        self, turn: Turn, rooms: Sequence[Room], items: Sequence[Tracked[Decision]], verb: str, words: str, typed: str
    ) -> None:
        said = _STATEMENT.fullmatch(words.strip())
        if len(rooms) != 1 or said is None:
            return say(turn, turn.t("team.decisions_room" if said else "team.decisions_how"))
        if verb in ("drop", "撤销"):
            return await self._drop(turn, items, words, typed)
        is_disputed = verb in ("dispute", "反对")
        if is_disputed and not said[1]:
            return say(turn, turn.t("team.decisions_how"))
        state: Literal["decided", "disagreement"] = "disagreement" if is_disputed else "decided"
        new = Decision(topic=said[1] or said[2], text=said[2], state=state, why=said[3] or "")

        async def write() -> None:
            grounds = Grounds(turn, await log_message(turn, "command", f"/decisions {typed}"))
            try:
                item = await self.service.decide(grounds, rooms[0], new)
            except NotFound:
                return say(turn, turn.t("team.changed_since"))
            old = next((one.it for one in items if one.fact.id == item.fact.id and one.it != item.it), None)
            return say(turn, Reply(turn.t("team.noted", line=decision_line(turn, item, old)), [item.fact.id]))

        return await turn.work.commit_and_finish(write)

    async def _drop(self, turn: Turn, items: Sequence[Tracked[Decision]], words: str, typed: str) -> None:
        """Someone who has objected to a decision takes their objection back first."""
        theirs = [item for item in items if item.it.state == "decided" or item.fact.person == turn.person.id]
        meant = look_up(words, theirs, lambda item: [item.it.topic, f"{item.it.topic} {item.it.text}"])
        own = [item for item in meant.exact if item.it.state != "decided"]
        is_one_matter = len({item.it.topic for item in meant.exact}) == 1
        if item := meant.only or (own[0] if own and is_one_matter else None):
            return await self._withdraw(turn, item, typed)
        options = [
            Option(decision_line(turn, item), WithdrawDecision(fact=item.fact.id), [item.fact.id])
            for item in meant.candidates
        ]
        if not options:
            return say(turn, turn.t("team.which_decision"))
        say(turn, which_one(turn, options))
        return None

    async def withdraw_chosen(self, turn: Turn, chosen: WithdrawDecision) -> None:
        items = await self.service.decisions(turn, await self.membership.rooms_here(turn))
        if item := next((each for each in items if each.fact.id == chosen.fact), None):
            return await self._withdraw(turn, item, "")
        return say(turn, turn.t("team.changed_since"))

    async def _withdraw(self, turn: Turn, item: Tracked[Decision], typed: str) -> None:
        async def write() -> None:
            try:
                await self.service.withdraw(
                    Grounds(turn, await log_message(turn, "command", f"/decisions {typed}")), item
                )
            except NotFound:
                return say(turn, turn.t("team.changed_since"))
            return say(turn, Reply(turn.t("team.withdrawn", line=decision_line(turn, item)), [item.fact.id]))

        await turn.work.commit_and_finish(write)
