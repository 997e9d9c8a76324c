"""Offers to correct a fact that repeats what a watched document used to say. Until then the fact is disputed."""

from dataclasses import dataclass

from bot.core import Scheduler, Turn, say
from bot.core.services.facts import FactAnnouncer
from bot.core.turn_log import log_source
from bot.features.watches import formatting
from bot.features.watches.models import KeepFact, ProposalExpired, UpdateFact
from bot.infra.jobs.outbox import BUTTONS_WORK_FOR
from memory import Fact, NotFound
from memory.documents import Saved
from memory.memory import Memory


@dataclass
class FactProposals:
    memory: Memory
    announcer: FactAnnouncer
    scheduler: Scheduler

    async def propose(self, turn: Turn, fact: Fact, corrected: str, saved: Saved) -> None:
        """Disputes the fact and offers a correction, in a turn for the fact's owner. Call it in a transaction."""
        await self.memory.facts.doubt(turn.scope, fact.id)
        expiry = turn.now + BUTTONS_WORK_FOR
        await self.scheduler.schedule(turn.address, f"doubt:{fact.id}", ProposalExpired(fact=fact.id), expiry)
        say(turn.unlogged, formatting.proposal(turn, fact, corrected, saved))

    async def update(self, turn: Turn, chosen: UpdateFact) -> None:
        try:
            await self.memory.facts.own(turn.scope, chosen.fact)  # Nothing is logged for a fact that has gone.
            source = await log_source(turn, chosen.text)
            await self.memory.edit(turn.scope, chosen.fact, chosen.text, source, self.announcer.on_change(turn))
        except NotFound:
            say(turn, turn.t("watches.not_yours"))

    async def keep(self, turn: Turn, chosen: KeepFact) -> None:
        await self.memory.facts.doubt(turn.scope, chosen.fact, False)
        say(turn, turn.t("turn.left_alone"))

    async def expire(self, turn: Turn, job: ProposalExpired) -> None:
        """Ends the dispute, since the buttons that could settle it have stopped working."""
        await self.memory.facts.doubt(turn.scope, job.fact, False)
