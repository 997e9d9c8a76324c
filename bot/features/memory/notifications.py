"""Tells people what someone else's dispute or erasure has done to their records."""

from dataclasses import dataclass

from adapters.events import Outgoing
from bot.core import Choice, Dismiss, Person, PersonRepository, Question, Reply, Turn, say
from bot.core.turn_factory import TurnFactory
from bot.features.memory.models import RetractClaim
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.owned import new_id
from memory import Dependent, Fact


def tell_of_dispute(turn: Turn, speaker: Person, fact: Fact, *, is_marked: bool) -> None:
    _offer_to_take_back(turn, speaker, fact, "memory.is_disputed" if is_marked else "memory.is_disagreed_with")


def ask_to_retract(turn: Turn, speaker: Person, fact: Fact) -> None:
    say(turn, Reply(turn.t("memory.retraction_asked", name=speaker.name, text=fact.text), [fact.id]))
    _offer_to_take_back(turn, speaker, fact, "memory.asks_to_retract")


def _offer_to_take_back(turn: Turn, speaker: Person, fact: Fact, key: str) -> None:
    to_speaker = turn.privately_to(speaker)
    t = to_speaker.t
    choices = [Choice(t("memory.take_back"), RetractClaim(fact=fact.id)), Choice(t("memory.stand_by"), Dismiss())]
    say(to_speaker, Question(t(key, name=turn.person.name, text=fact.text), [fact.id], choices=choices))


@dataclass
class BlankingNotices:
    people: PersonRepository
    turns: TurnFactory
    outbox: Outbox

    async def tell_owner(self, record: Dependent) -> None:
        if record.person is None or (person := await self.people.get(record.person)) is None:
            return
        user = self.turns.user(person)
        kind = user.t(f"records.{record.kind}")
        text = user.t("memory.blanked", kind=kind, text=shortened(record.text, 300))
        message = Outgoing(key=new_id(), to=user.to, text=text, addressee=user.account)
        await self.outbox.post(OutboxMessage(message=message, person=person.id))
