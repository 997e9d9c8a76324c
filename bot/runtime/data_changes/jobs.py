"""The jobs that erase data and link accounts. Each commits in batches, and is safe to run again after a crash."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from adapters.events import Deletion, ReactionsCleared, ReadersChanged, RoomMoved
from bot.core import EventBus, Person, PersonRepository, Room
from bot.core.events import DataRemoved, PersonErasureStarted
from bot.core.identity.repository import RoomRepository
from bot.core.questions.repository import QuestionRepository
from bot.core.scheduler import ADDRESS_KEY
from bot.core.services.data_changes.models import (
    DataChange,
    EraseOverheard,
    EraseRepeats,
    ForgetPerson,
    ForgetSome,
    Forgetting,
    MergePeople,
    RetractMessage,
)
from bot.core.services.data_changes.notes import ErasureNotes
from bot.core.services.people.imported_speakers import ImportedSpeakers
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.personal_data.service import PersonalDataService
from bot.infra.database import Transactions
from bot.infra.jobs import Job, JobAttempt, JobHandler, Queue, pools
from bot.infra.jobs.erasure import JobRecords
from bot.infra.jobs.holds import Hold, HoldRepository
from bot.infra.jobs.inbox import Arrival
from bot.infra.jobs.outbox import Outbox
from bot.infra.jobs.sent import SENT_MESSAGES, SentRepository
from bot.infra.ledger.erasures import digest
from bot.runtime.data_changes.admin_notices import AdminNotices, TellAdmins
from memory import Dependent, Erasure, NotFound, Scope
from memory.memory import Memory
from memory.scope import person_of

_BATCH = 2000

C = TypeVar("C", bound=DataChange)


@dataclass
class DataChangeJobs:
    holds: HoldRepository
    queue: Queue
    job_records: JobRecords
    outbox: Outbox
    sent: SentRepository
    questions: QuestionRepository
    people: PersonRepository
    rooms: RoomRepository
    imported_speakers: ImportedSpeakers
    personal_data: PersonalDataService
    notes: ErasureNotes
    admin_notices: AdminNotices
    memory: Memory
    events: EventBus
    transactions: Transactions
    visibility: VisibilityService

    @property
    def handlers(self) -> dict[str, JobHandler]:
        steps: dict[type[DataChange], Callable[[Any, Job], Awaitable[None]]] = {
            ForgetSome: self._forget_some,
            ForgetPerson: self._forget_person,
            RetractMessage: self._retract,
            EraseRepeats: self._erase_repeats,
            EraseOverheard: self._erase_overheard,
            MergePeople: self._merge,
        }
        return {
            kind.stored_as: JobHandler(partial(self._run, kind, step), self._give_up) for kind, step in steps.items()
        } | {TellAdmins.stored_as: JobHandler(self.admin_notices.send)}

    async def _run(self, kind: type[C], step: Callable[[C, Job], Awaitable[None]], attempt: JobAttempt) -> None:
        change = kind.model_validate(attempt.job.payload)
        hold = await self.holds.get(change.hold)
        await self._restart_readers(hold, change.asked_in)
        await step(change, attempt.job)

        async def finish() -> None:
            await self.holds.release(change.hold)
            await self.notes.ledger.mark_applied(change.hold)
            await self.events.publish(DataRemoved(hold.people, hold.rooms))
            for message in change.when_done:
                await self.outbox.post(message)
            for message in change.back_to:
                if await self.questions.get(message.person or "", message.derived_from[0]):
                    await self.outbox.post(message)

        await attempt.commit(finish, finish=True)

    async def _give_up(self, job: Job) -> None:
        change = DataChange.model_validate(job.payload)
        await self.holds.release(change.hold)
        await self.admin_notices.cancel(change.hold)
        if change.if_failed:
            await self.outbox.post(change.if_failed)

    async def _restart_readers(self, hold: Hold, asked_in: str | None) -> None:
        """A job that began before the hold may have read the data. It loses its lease, and then waits like the rest."""
        jobs = [job for job in await self.queue.running() if job.key != asked_in and job.kind != "send"]
        for job in jobs:
            (person, room), only_own = await self._person_and_room(job), job.pool == pools.TIMED
            if hold.covers(person.id if person else None, room.id if room else None, only_own=only_own) or (
                person and not only_own and await self.visibility.may_have_read(person, room, hold.rooms)
            ):
                await self.queue.restart(job)

    async def _person_and_room(self, job: Job) -> tuple[Person | None, Room | None]:
        """Returns the person and the room that a job works for."""
        if job.kind != "turn":
            person = await self.people.get(job.person) if job.person else None
            room_id = job.payload.get(ADDRESS_KEY, {}).get("room")
            return person, await self.rooms.get(room_id) if room_id else None
        event = Arrival.model_validate(job.payload).event
        if isinstance(event, Deletion | RoomMoved | ReadersChanged | ReactionsCleared):
            return None, None
        return await self.people.by_account(event.sender.key), await self.rooms.get(event.place.key)

    async def _forget_some(self, change: ForgetSome, _: Job) -> None:
        erasures = {change.person: change.erasure, **(change.others.parts if change.others else {})}
        await self.admin_notices.prepare(change, erasures)
        for id, erasure in erasures.items():
            if (person := await self.notes.speaker(id)) and person.id == id:
                await self._erase(change, person, erasure)
        for person_id, erasure in erasures.items():
            if change.if_more and await self.memory.eraser.finds_more(Scope(person_id), erasure):
                change.when_done = [change.if_more]

    async def _erase(self, change: ForgetSome, person: Person, erasure: Erasure) -> None:
        eraser, scope, room = self.memory.eraser, Scope(person.id), erasure.room
        note = f"{change.hold}:{digest(person.id)}" if room else change.hold
        write = partial(self.notes.write, note, "room_items" if room else "items", person)
        await write(roots=[*_ids_in(erasure), *filter(None, [room])], kept=await eraser.spared(scope, erasure))
        erased = await eraser.erase(scope, erasure, before_removal=partial(self._unsend, change))
        await write(dependents=_ids_in(erased))
        if room:
            await self.notes.ledger.mark_applied(note)
        else:
            await self.job_records.discard_dead(person.id, person.accounts)

    async def _forget_person(self, change: ForgetPerson, job: Job) -> None:
        if person := await self.people.get(change.person):
            await self.admin_notices.prepare(change, {person.id: None})
            await self.notes.write(change.hold, "person", person)
            await self.erase_person(person, job.created_at, change)

    async def erase_person(self, person: Person, asked_at: datetime, change: ForgetPerson | None = None) -> None:
        """A restore repeats an erasure with no `change`, and so notes nothing and deletes no platform's messages."""
        ids, erased_ids = [person.id, *await self.people.former_ids(person)], list[str]()

        async def before_removal(going: Sequence[Dependent]) -> None:
            erased_ids.extend(one.id for one in going)
            if change:
                await self._unsend(change, going)

        await self.job_records.discard_all(ids, person.accounts, before=asked_at)
        await self.events.publish(PersonErasureStarted(ids))
        await self.imported_speakers.assign_lines(person)
        await self.memory.eraser.erase_person(person.id, before_removal=before_removal)
        if change:
            await self.notes.write(change.hold, "person", person, dependents=erased_ids)
        while change and change.delete_messages and (sent := await self.sent.some(person.id, _BATCH)):
            await self.transactions.transaction(partial(self._unsend_to, change, person.id, [each.id for each in sent]))
        await self.personal_data.erase_records(person)

    async def _unsend(self, change: Forgetting, going: Sequence[Dependent]) -> None:
        """Deletes Kith's messages in rooms and the person's own chats. What it told others in private is theirs."""
        sent = [
            one for one in going if one.kind == SENT_MESSAGES.name and person_of(one.space) in (None, change.person)
        ]
        for person in {one.person for one in sent if one.person} if change.delete_messages else ():
            await self._unsend_to(change, person, [one.id for one in sent])

    async def _unsend_to(self, change: Forgetting, person: str, ids: Sequence[str]) -> None:
        for message in await self.sent.take(person, ids):
            await self.outbox.unsend(message.to, message.message_id, change.if_not_deleted)

    async def _retract(self, change: RetractMessage, _: Job) -> None:
        erase = self.memory.eraser.erase_old_wording if change.edited else self.memory.eraser.erase_message
        where = Scope(change.person, change.room), change.conversation, change.message_id
        roots = [one.id for one in await self.memory.log.of_message(*where) if one.superseded or not change.edited]
        if person := await self.notes.speaker(change.person):
            await self.notes.write(change.hold, "message", person, roots=roots)
        erased = await erase(*where)
        if person:
            await self.notes.write(change.hold, "message", person, dependents=_ids_in(erased))

    async def _erase_repeats(self, change: EraseRepeats, _: Job) -> None:
        scope = Scope(change.person)
        erased = await self.memory.eraser.erase_repeats(scope, change.fact)
        if person := await self.people.get(change.person):
            with suppress(NotFound):  # The fact has been erased meanwhile, and that erasure has its own note.
                versions = await self.memory.facts.history(scope, change.fact)
                kept = [room for fact in versions if fact.person == person.id for room in fact.rooms]
                await self.notes.write(
                    change.hold, "unshare", person, roots=[change.fact], dependents=_ids_in(erased), kept=kept
                )

    async def _erase_overheard(self, change: EraseOverheard, _: Job) -> None:
        log = self.memory.log
        if change.person and (person := await self.people.get(change.person)):
            await self.notes.write(change.hold, "overheard", person)
        for room in change.rooms:
            # A note needs a person to hash its room with. A backup that has any of this talk has its first speaker.
            oldest = await log.overheard(room, before=change.before, limit=1, with_bots=False) if change.before else []
            for entry in await log.get(Scope("anyone", room), oldest):
                if speaker := await self.people.get(entry.person):
                    await self.notes.write(change.hold, "expiry", speaker, roots=[room], before=change.before)
            await self.erase_overheard(room, person=change.person, before=change.before)

    async def erase_overheard(self, room: str, *, person: str | None = None, before: datetime | None = None) -> None:
        while entries := await self.memory.log.overheard(room, before=before, person=person, limit=_BATCH):
            await self.memory.eraser.expire(room, entries)

    async def _merge(self, change: MergePeople, _: Job) -> None:
        keep, other = await self.people.get(change.keep), await self.people.get(change.other)
        if keep and other and keep.id != other.id:
            await self.memory.people.merge(keep.id, other.id)
            await self.personal_data.merge_records(keep, other)


def _ids_in(erasure: Erasure) -> list[str]:
    return [*erasure.facts, *erasure.entries, *erasure.lines, *erasure.documents, *erasure.records, *erasure.blanked]
