"""Applies the erasures that were noted after a backup to the database that was restored from it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.core import EventBus, Person, PersonRepository
from bot.core.events import AccessChanged, DataRemoved, WebKeysRevoked
from bot.core.identity.repository import RoomRepository
from bot.core.questions.repository import QuestionRepository
from bot.core.services.people.imported_speakers import ImportedSpeakers
from bot.infra.jobs.erasure import JobRecords
from bot.infra.ledger.erasures import ErasureKind, ErasureLedger, ErasureNote, digest
from bot.runtime.data_changes.jobs import DataChangeJobs
from bot.runtime.data_changes.waiting import DataChangeWaiter
from memory import Scope
from memory.clock import Clock
from memory.memory import Memory
from memory.messages.log import BOTS

_IdFilter = Callable[[str], bool]


@dataclass
class ReappliedErasures:
    kinds: Counter[ErasureKind] = field(default_factory=Counter)
    damaged: int = 0


@dataclass
class ErasureReplay:
    """The replay places no holds, so nothing else may be using the database."""

    ledger: ErasureLedger
    jobs: DataChangeJobs
    waiter: DataChangeWaiter
    people: PersonRepository
    rooms: RoomRepository
    questions: QuestionRepository
    imported_speakers: ImportedSpeakers
    job_records: JobRecords
    memory: Memory
    events: EventBus
    clock: Clock

    async def run(self) -> ReappliedErasures:
        self.memory.eraser.on_blanked = None  # Their owners were told when the erasure first ran.
        await self.waiter.finish()
        notes, damaged = await self.ledger.unapplied()
        result = ReappliedErasures(damaged=damaged)
        ids = {digest(id): id for id in (BOTS, *(person.id for person in await self.people.everyone()))}
        for note in notes:
            found = [
                person for each in note.people & ids.keys() if (person := await self.jobs.notes.speaker(ids[each]))
            ]
            for person in found:
                await self._apply(note, person)
            result.kinds[note.kind] += bool(found)
            await self.ledger.mark_applied(note.id)
        return result

    async def _apply(self, note: ErasureNote, person: Person) -> None:
        def among(digests: set[str]) -> _IdFilter:
            return lambda id: digest(person.id, id) in digests

        eraser, scope, is_root = self.memory.eraser, Scope(person.id), among(note.roots)
        eraser.went_before = among(note.dependents)
        if person.accounts:
            await self.imported_speakers.assign_lines(person)
        match note.kind:
            case "person":
                await self.jobs.erase_person(person, self.clock.now())
            case "items":
                erasure = await eraser.find_again(scope, among(note.roots | note.dependents), among(note.kept))
                await eraser.erase(scope, erasure)
                await self.job_records.discard_dead(person.id, person.accounts)
            case "room_items":
                for room in filter(is_root, (room.id for room in await self.rooms.all())):
                    was_erased = among(note.roots | note.dependents)
                    await eraser.erase(scope, await eraser.find_again(scope, was_erased, among(note.kept), room))
            case "message":
                for entry in await eraser.entries_where(scope, is_root):
                    await eraser.erase_message(Scope(person.id, entry.room), entry.conversation, entry.message_id)
            case "unshare":
                await self._unshare(scope, is_root, among(note.kept))
            case "overheard":
                await self.people.update(person, not_overheard=True)
                for room in await self.memory.log.rooms_of(person.id):
                    await self.jobs.erase_overheard(room, person=person.id)
            case "expiry":
                for room in filter(is_root, await self.memory.log.rooms_of(person.id)):
                    await self.jobs.erase_overheard(room, before=note.before)
            case "secret":
                await self._drop_held_words(person, is_root)
            case "web_keys":
                await self.events.publish(WebKeysRevoked(person.id, is_root))
            case "bans":
                for each in await self.rooms.all():
                    await self.rooms.ban(each, person.accounts, banned=is_root(each.id))
            case "shut_out" | "let_in":
                removed = note.kind == "shut_out"
                await self.people.update(person, removed=removed, paired=person.paired and not removed)
                await self.events.publish(AccessChanged(person.id))
        await self.events.publish(DataRemoved([person.id]))

    async def _unshare(self, scope: Scope, is_fact: _IdFilter, still_sees: _IdFilter) -> None:
        facts, eraser = self.memory.facts, self.memory.eraser
        for fact in (await eraser.find_again(scope, is_fact, lambda _: True)).facts:
            own = [version for version in await facts.history(scope, fact) if version.person == scope.person]
            for room in {room for version in own for room in version.rooms if not still_sees(room)}:
                await facts.unshare(scope, fact, room)
            await eraser.erase_repeats(scope, fact)

    async def _drop_held_words(self, person: Person, is_held: _IdFilter) -> None:
        """Closes the questions about held-back secrets, because their buttons hold the sealed words."""
        for question in await self.questions.of_person(person.id):
            if any(is_held(str(value)) for choice in question.choices for value in choice.arguments.values()):
                await self.questions.close(question)
