"""/edit and /retract, and the changes that reach a room by an offer or a request."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bot.core import Payload, PersonRepository, Reply, Turn, say, say_not_found
from bot.core.identity.repository import RoomRepository
from bot.core.services.facts import FactAnnouncer, ReplaceFact
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.memory import formatting
from bot.features.memory.handlers import exact_fact
from bot.features.memory.models import EditFact, RetractFact
from bot.features.memory.notifications import ask_to_retract
from bot.features.memory.room_facts import RoomFactService
from memory import Entry, Fact, NotFound, SecretRefused

_OLD_AND_NEW = re.compile(r"(.+?)(?::\s|：)\s*(.+)", re.DOTALL)


@dataclass
class CorrectionHandlers:
    service: RoomFactService
    announcer: FactAnnouncer
    rooms: RoomRepository
    people: PersonRepository

    async def edit(self, turn: Turn, words: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if not (parts := _OLD_AND_NEW.fullmatch(words)):
            return say(turn, turn.t("memory.edit_how"))
        found = await self.find(turn, parts[1], lambda fact: EditFact(fact=fact.id, words=parts[2]))
        return await self.correct(turn, found, parts[2]) if isinstance(found, Fact) else say(turn, found)

    async def edit_chosen(self, turn: Turn, button: EditFact) -> None:
        try:
            await self.correct(turn, await self.service.get(turn, button.fact), button.words)
        except NotFound:
            say(turn, turn.t("memory.gone"))

    async def correct(self, turn: Turn, fact: Fact, text: str, source: Entry | None = None) -> None:
        try:
            if not await self.service.correct(turn, fact, text, source):
                say(turn, Reply(formatting.known_already(turn, text), turn.derived_from))
        except SecretRefused:
            say(turn, turn.t("memory.secret"))
        except NotFound:
            say(turn, turn.t("memory.gone"))

    async def retract(self, turn: Turn, words: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if not words:
            return say_not_found(turn, turn.t("memory.which_fact", command="retract"))
        found = await self.find(turn, words, lambda fact: RetractFact(fact=fact.id))
        if not isinstance(found, Fact):
            return say(turn, found)
        return await turn.work.commit_and_finish(lambda: self.retract_chosen(turn, RetractFact(fact=found.id)))

    async def retract_chosen(self, turn: Turn, button: RetractFact) -> None:
        try:
            fact = await self.service.get(turn, button.fact)
            if await self.service.is_up_to_speaker(turn, fact) and (speaker := await self.people.get(fact.person)):
                return ask_to_retract(turn, speaker, fact)
            result = await self.service.retract(turn, fact)
        except NotFound:
            return say(turn, turn.t("memory.gone"))
        if isinstance(result, Denial):
            return say(turn, denied(turn, result))
        say(turn, formatting.replaced_in_room(turn, result))
        return await self.announcer.offer(turn, result.offers)

    async def replace(self, turn: Turn, button: ReplaceFact) -> None:
        try:
            result = await self.service.replace(turn, button)
        except NotFound:
            return say(turn, turn.t("memory.gone"))
        if isinstance(result, Denial):
            return say(turn, denied(turn, result))
        room = await self.rooms.get(button.room)
        there = turn.in_room(room) if room and room != turn.room else turn
        return say(there, formatting.replaced_in_room(there, result))

    async def find(self, turn: Turn, words: str, payload: Callable[[Fact], Payload]) -> Fact | Reply:
        """Returns the fact that the words name exactly, or else what to say."""
        if not (found := await self.service.find(turn, words)):
            return Reply(turn.t("memory.no_such_fact"))
        return exact_fact(words, found) or formatting.which_fact(turn, found, payload)
