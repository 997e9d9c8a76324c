"""Works out who said the lines of a room's imported history, so that each person's erasure takes their own."""

from dataclasses import dataclass

from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository
from memory.memory import Memory
from memory.messages.imported import ImportedSpeaker
from memory.text.normalization import fold


@dataclass
class ImportedSpeakers:
    people: PersonRepository
    memory: Memory

    async def assign_lines(self, person: Person) -> None:
        """Assigns the lines of every speaker in the person's rooms, since the person may have imported them all."""
        rooms = [*person.rooms, *await self.memory.log.rooms_of(person.id)]
        for speaker in await self.memory.imported.speakers(rooms, [account.key for account in person.accounts]):
            if found := await self._person_behind(speaker):
                await self.memory.imported.assign(speaker, found.id)

    async def _person_behind(self, speaker: ImportedSpeaker) -> Person | None:
        """Finds a speaker by their account, or in another platform's export by a name that only one member has."""
        if speaker.account:
            person = await self.people.by_account(speaker.account)
            if person or speaker.account.partition(":")[0] == speaker.room.partition(":")[0]:
                return person
        matching = [
            member
            for member in await self.people.everyone(speaker.room)
            if fold(speaker.name) in (fold(account.name or account.id) for account in member.accounts)
        ]
        return matching[0] if len(matching) == 1 else None
