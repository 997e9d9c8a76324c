"""What others have said about a person in their rooms, and the person's way to dispute it."""

from dataclasses import dataclass

from bot.core import PersonRepository, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.services.people.directory import is_about
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import as_thing
from bot.core.services.shared.models import PRIVATE, Fields, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.memory.notifications import tell_of_dispute
from memory import Fact, NotFound, Scope
from memory.memory import Memory

_SEARCHED = 20


@dataclass(frozen=True)
class ClaimsAbout:
    scope: Scope  # It has the rooms that the platform has just confirmed.
    facts: list[Fact]  # The newest is first.


@dataclass
class ClaimService:
    memory: Memory
    visibility: VisibilityService
    people: PersonRepository
    shared: SharedThingService

    async def about(self, user: UserContext) -> ClaimsAbout:
        """Finds what others said of the person in rooms. It asks the platform, so call it outside a transaction."""
        scope, person = await self.visibility.scope(user), user.person
        facts = await self.memory.facts.list(scope, everyone=True) if scope.other_rooms else []
        return ClaimsAbout(
            scope, [fact for fact in reversed(facts) if fact.person != person.id and is_about(fact, person)]
        )

    async def matching(self, claims: ClaimsAbout, words: str) -> list[Fact]:
        ids = {fact.id for fact in claims.facts}
        found = await self.memory.facts.find(claims.scope, words, _SEARCHED, everyone=True)
        return [fact for fact in found if fact.id in ids]

    async def may_mark(self, user: UserContext, fact: Fact) -> bool:
        """In a moderated room, only a member's claim is marked as disputed on another member's word."""
        rules = self.memory.rules
        return all(
            [room in fact.claimed_in or await rules.may_change(user.person.id, room, fact) for room in fact.rooms]
        )

    async def dispute(self, turn: Turn, claims: ClaimsAbout, fact: Fact) -> None:
        """Tells whoever said the fact, and if it may, marks it until they take it back. Call it in a transaction."""
        if is_marked := await self.may_mark(turn, fact):
            await self.memory.facts.doubt(claims.scope, fact.id)
        if fact.status == "current" and (speaker := await self.people.get(fact.person)):
            tell_of_dispute(turn, speaker, fact, is_marked=is_marked)
            await self.shared.record_irreversible(turn, "sent_message")
        if is_marked and fact.status == "current":
            thing = as_thing(fact, PRIVATE, fact.person).model_copy(update={"kind": "dispute"})
            before, after = ({"version": fact.version, "status": status} for status in ("current", "disputed"))
            await self.shared.record(turn, ThingChange(thing, "add", before, after))

    async def read_dispute(self, turn: Turn, thing: SharedThing) -> Fields:
        try:
            fact = await self.memory.facts.get(await self.visibility.scope(turn), thing.id)
        except NotFound:
            return {}
        return {"version": fact.version, "status": fact.status}

    async def lift_dispute(self, turn: Turn, thing: SharedThing, _: Fields) -> None:
        await self.memory.facts.doubt(await self.visibility.scope(turn), thing.id, doubted=False)
