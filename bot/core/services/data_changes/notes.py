"""Notes each erasure outside the database, so that a restore can apply it again."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository
from bot.infra.ledger.erasures import ErasureKind, ErasureLedger, ErasureNote, digest
from bot.infra.owned import new_id
from memory.messages.log import BOTS

_BOTS = Person(id=BOTS, name="", accounts=[])


@dataclass
class ErasureNotes:
    ledger: ErasureLedger
    people: PersonRepository

    async def speaker(self, id: str) -> Person | None:
        """Returns the person under whom a speaker's erasures are noted. All other bots count as one."""
        return _BOTS if id == BOTS else await self.people.get(id)

    async def write(
        self,
        id: str,
        kind: ErasureKind,
        person: Person,
        *,
        roots: Iterable[str] = (),
        dependents: Iterable[str] = (),
        kept: Iterable[str] = (),
        before: datetime | None = None,
    ) -> None:
        """In a backup, the things may still belong to an account that has since been linked into the person."""
        owners = [person.id, *await self.people.former_ids(person)]

        def digests(ids: Iterable[str]) -> set[str]:
            return {digest(owner, id) for id in ids for owner in owners}

        sets = {"roots": digests(roots), "dependents": digests(dependents), "kept": digests(kept)}
        await self.ledger.add(ErasureNote(id=id, kind=kind, people=digests([""]), before=before, **sets))

    async def write_applied(self, kind: ErasureKind, person: Person, roots: Iterable[str] = ()) -> None:
        """Notes a change that is made without a job. Call it in the transaction that makes the change."""
        await self.write(id := new_id(), kind, person, roots=roots)
        await self.ledger.mark_applied(id)
