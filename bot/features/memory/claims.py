"""What others have said about a person in their rooms, and their way to dispute it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Choice, Dismiss, PersonRepository, Question, Reply, Turn, UserContext, note_change, say
from bot.core.formatting import fact_line, listing
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.directory import is_about
from bot.core.services.people.membership import MembershipService
from bot.features.memory.models import DisputeClaim, RetractClaim
from bot.infra.i18n import paragraphs
from memory import Fact, NotFound
from memory.memory import Memory
from memory.text.lookup import look_up

_LISTED = 30
_WITH_BUTTONS = 5


@dataclass
class ClaimService:
    memory: Memory
    membership: MembershipService
    people: PersonRepository
    announcer: FactAnnouncer

    async def about(self, user: UserContext) -> list[Fact]:
        """The newest first. What was said in private is in no room's space, and so cannot be found."""
        scope = await self.membership.search_scope(user)
        facts = await self.memory.facts.list(scope, everyone=True) if scope.member_of else []
        return [fact for fact in reversed(facts) if fact.person != user.person.id and is_about(fact, user.person)]

    def show(self, turn: Turn, claims: Sequence[Fact]) -> None:
        lines = [
            turn.t(
                "memory.claim",
                text=fact_line(turn, fact.model_copy(update={"rooms": (), "origin": "stated"})),
                name=fact.speaker,
            )
            for fact in claims
        ]
        choices = (
            Choice(turn.t("memory.dispute", number=number), DisputeClaim(fact=fact.id))
            for number, fact in enumerate(claims[:_WITH_BUTTONS], 1)
        )
        text = paragraphs(
            turn.t("memory.others_said"), listing(turn, lines, _LISTED, numbered=True), turn.t("memory.dispute_how")
        )
        say(turn, Question(text, [fact.id for fact in claims[:_LISTED]], choices=list(choices), shared=True))

    async def command(self, turn: Turn, words: str) -> None:
        claims, scope = {fact.id: fact for fact in await self.about(turn)}, await self.membership.search_scope(turn)
        found = [fact for fact in await self.memory.facts.find(scope, words, 20, everyone=True) if fact.id in claims]
        if fact := look_up(words, found, lambda one: [one.text]).only:
            await self.dispute(turn, DisputeClaim(fact=fact.id))
        elif claims:
            self.show(turn, found or list(claims.values()))
        else:
            say(turn, turn.t("memory.no_claims"))

    async def dispute(self, turn: Turn, button: DisputeClaim) -> None:
        """It stays, marked as disputed, until whoever said it takes it back."""
        fact = next((each for each in await self.about(turn) if each.id == button.fact), None)
        if fact is None:
            return say(turn, turn.t("memory.no_claims"))
        scope, speaker = await self.membership.search_scope(turn), await self.people.get(fact.person)

        async def mark() -> None:
            await self.memory.facts.doubt(scope, fact.id)
            note_change(turn)
            say(turn, Reply(turn.t("memory.disputed", text=fact.text, name=fact.speaker), [fact.id]))
            if speaker and fact.status == "current":
                theirs = turn.privately_to(speaker)
                take_back, keep = (
                    Choice(theirs.t("memory.take_back"), RetractClaim(fact=fact.id)),
                    Choice(theirs.t("memory.stand_by"), Dismiss()),
                )
                say(
                    theirs,
                    Question(
                        theirs.t("memory.is_disputed", name=turn.person.name, text=fact.text),
                        [fact.id],
                        choices=[take_back, keep],
                    ),
                )

        return await turn.work.commit_and_finish(mark)

    async def retract(self, turn: Turn, button: RetractClaim) -> None:
        try:
            await self.memory.facts.retract(turn.scope, button.fact, self.announcer.on_change(turn))
        except NotFound:
            say(turn, turn.t("memory.settled"))
