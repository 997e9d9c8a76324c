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
        """For all the speakers in the person's rooms, since the person may be the one who imported the others."""
        rooms = [*person.rooms, *await self.memory.log.rooms_of(person.id)]
        for speaker in await self.memory.imported.speakers(rooms, [account.key for account in person.accounts]):
            if found := await self._person_behind(speaker):
                await self.memory.imported.assign(speaker, found.id)

    async def _person_behind(self, speaker: ImportedSpeaker) -> Person | None:
        """By their account. In an export of another platform, by a name that exactly one member has."""
        if speaker.account:
            person = await self.people.by_account(speaker.account)
            if person or speaker.account.partition(":")[0] == speaker.room.partition(":")[0]:
                return person
        named = [
            member
            for member in await self.people.everyone(speaker.room)
            if fold(speaker.name) in (fold(account.name or account.id) for account in member.accounts)
        ]
        return named[0] if len(named) == 1 else None
