"""Erasing from everywhere: memory, and all that any feature derived from it."""

from collections.abc import Sequence
from functools import partial

from adapters.events import Deletion
from bot.core.container import Core
from bot.core.context import Asker
from bot.core.identity.repository import Person
from bot.infra.models.usage import USAGE
from memory import Erasure, Scope
from memory.storage.store import Collection


async def erase(asker: Asker, erasure: Erasure) -> Erasure:
    core = asker.core

    async def work() -> Erasure:
        gone = await core.memory.eraser.erase(asker.scope, erasure)
        await _erase_derived(core, asker.scope, gone)
        await core.people.update(asker.person, awaited=None)
        await core.queue.discard_dead(asker.person.id)
        return gone

    return await core.store.transaction(work)


async def erase_message(core: Core, deletion: Deletion) -> None:
    """Platforms do not say whose message it was, so the place decides where to look."""
    place = deletion.place
    room = None if place.private else await core.rooms.get(place.key)
    person = await core.people.by_chat(place.key) if place.private else None
    if room is None and person is None:
        return
    scope = Scope(person.id if person else "anyone", room.id if room else None)

    async def work() -> None:
        gone = await core.memory.eraser.erase_message(scope, place.conversation, deletion.message_id)
        await _erase_derived(core, scope, gone, sparing=_requested(core))

    await core.store.transaction(work)


async def erase_person(core: Core, person: Person) -> None:
    """Too large for one transaction, and safe to run again: the person's own record goes last."""
    for id in (person.id, *await core.people.former_ids(person)):
        await core.queue.discard_all(id)
        await core.codes.revoke(person=id)
    for on_erase_person in core.features.each(lambda feature: feature.on_erase_person):
        await on_erase_person(person)
    await core.memory.eraser.erase_person(
        person.id, partial(_erase_derived, core, Scope(person.id), sparing=_requested(core))
    )
    for collection in (*core.features.owned, USAGE):
        await core.store[collection].delete_many({"person": person.id})
    await core.store.transaction(lambda: core.people.erase(person))


def _requested(core: Core) -> list[Collection]:
    return [each for some in core.features.each(lambda feature: feature.requested) for each in some]


async def _erase_derived(core: Core, scope: Scope, gone: Erasure, sparing: Sequence[Collection] = ()) -> None:
    if ids := [*gone.facts, *gone.entries, *gone.documents]:
        for on_erase in core.features.each(lambda feature: feature.on_erase):
            await on_erase(scope, gone)
        for collection in core.features.owned:
            if collection not in sparing:
                await core.store[collection].delete_many({"rests_on": {"$in": ids}})
