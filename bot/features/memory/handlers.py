"""The commands and buttons that change facts."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Reply, Turn, say, say_not_found
from bot.core.services.facts import FactAnnouncer, ResolveConflict
from bot.features.memory import formatting
from bot.features.memory.claims import ClaimsAbout, ClaimService
from bot.features.memory.models import DisputeClaim, PinFact, RetractClaim, ShareFact, UnshareFact
from bot.features.memory.room_facts import RoomFactService, refusals_worded
from bot.features.memory.service import MemoryService
from memory import Fact, NotFound, SecretRefused
from memory.memory import Memory
from memory.text.lookup import look_up


def exact_fact(words: str, found: Sequence[Fact]) -> Fact | None:
    return look_up(words, found, lambda fact: [fact.text]).only


@dataclass
class MemoryHandlers:
    service: MemoryService
    room_facts: RoomFactService
    claims: ClaimService
    announcer: FactAnnouncer
    memory: Memory

    async def remember(self, turn: Turn, text: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if not text:
            return say(turn, turn.t("memory.remember_what"))
        try:
            changes = await self.service.remember(turn, text, self.announcer.on_change(turn))
        except SecretRefused:
            return say(turn, turn.t("memory.secret"))
        if not changes:
            say(turn, Reply(formatting.known_already(turn, text), turn.derived_from))
        elif turn.redirected_from and (fact := changes[0].new):
            say(turn, formatting.confirm_sharing(turn, fact, await self.service.rooms_to_share_with(turn)))

    async def resolve_conflict(self, turn: Turn, button: ResolveConflict) -> None:
        try:
            await self.service.resolve_conflict(turn, button.question, button.choice, self.announcer.on_change(turn))
        except NotFound:
            say(turn, turn.t("memory.settled"))

    async def pin(self, turn: Turn, words: str) -> None:
        if not (found := await self.room_facts.to_pin(turn, words) if words else []):
            return say_not_found(turn, turn.t("memory.no_such_fact" if words else "memory.which_fact", command="pin"))

        def button(fact: Fact) -> PinFact:
            return PinFact(fact=fact.id, pinned=not fact.pinned, room=turn.origin.scope.room)

        if fact := exact_fact(words, found):
            return await self.pin_chosen(turn, button(fact))
        return say(turn, formatting.which_fact(turn, found, button))

    async def pin_chosen(self, turn: Turn, button: PinFact) -> None:
        try:
            say(turn, formatting.pinned(turn, await self.room_facts.pin(turn, button.fact, button.pinned, button.room)))
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def share(self, turn: Turn, words: str) -> None:
        if found := await self._find(turn, words, "share"):
            say(turn, formatting.confirm_sharing(turn, found[0], await self.service.rooms_to_share_with(turn)))

    async def share_chosen(self, turn: Turn, button: ShareFact) -> None:
        try:
            say(turn, formatting.shared(turn, await self.service.share(turn, button.fact, button.version, button.room)))
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def unshare(self, turn: Turn, words: str) -> None:
        found, room = await self._find(turn, words, "unshare"), turn.origin.scope.room
        if fact := exact_fact(words, found):
            await self._unshare(turn, fact, room)
        elif found:
            say(turn, formatting.which_fact(turn, found, lambda fact: UnshareFact(fact=fact.id, room=room)))

    async def unshare_chosen(self, turn: Turn, button: UnshareFact) -> None:
        try:
            await self._unshare(turn, await self.memory.facts.own(turn.scope, button.fact), button.room)
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def dispute(self, turn: Turn, words: str) -> None:
        claims = await self.claims.about(turn)
        found = await self.claims.matching(claims, words)
        if fact := exact_fact(words, found):
            await turn.work.commit_and_finish(lambda: self._dispute(turn, claims, fact))
        else:
            say(turn, formatting.claims(turn, found or claims.facts))

    async def dispute_chosen(self, turn: Turn, button: DisputeClaim) -> None:
        claims = await self.claims.about(turn)
        if fact := next((fact for fact in claims.facts if fact.id == button.fact), None):
            await turn.work.commit_and_finish(lambda: self._dispute(turn, claims, fact))
        else:
            say(turn, turn.t("memory.no_claims"))

    async def retract(self, turn: Turn, button: RetractClaim) -> None:
        try:
            with refusals_worded(turn):
                await self.memory.facts.retract(turn.scope, button.fact, self.announcer.on_change(turn))
        except NotFound:
            say(turn, turn.t("memory.settled"))

    async def _unshare(self, turn: Turn, fact: Fact, room: str | None) -> None:
        say(turn, formatting.unshared(turn, fact))  # It is said first, so that it waits until the rooms have lost it.
        await self.service.unshare(turn, fact.id, room)

    async def _dispute(self, turn: Turn, claims: ClaimsAbout, fact: Fact) -> None:
        is_marked = await self.claims.may_mark(turn, fact)
        say(turn, formatting.disputed(turn, fact, is_marked=is_marked))
        await self.claims.dispute(turn, claims, fact)

    async def _find(self, turn: Turn, words: str, command: str) -> Sequence[Fact]:
        """Returns the facts that match, and tells the person if there are none."""
        found = await self.memory.facts.find(turn.scope, words) if words else []
        if not found:
            say_not_found(turn, turn.t("memory.no_such_fact" if words else "memory.which_fact", command=command))
        return found
