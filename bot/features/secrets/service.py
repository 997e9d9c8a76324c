"""Seals values, and finds those that a place may be given."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.ports import SharedThing
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.models import Fields, ThingChange, private_thing
from bot.core.services.shared.service import SharedThingService
from bot.features.secrets.matching import identity
from bot.features.secrets.models import LabelledValue, SealedValue
from bot.features.secrets.repository import SealedValueRepository
from bot.infra.i18n import escaped, shortened
from bot.infra.keyring import Keyring, KeyUnavailable
from memory import Scope, redact
from memory.text.secrets import FoundSecret
from memory.text.secrets.naming import labels_of

_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Sealing:
    values: list[SealedValue]
    has_replaced: bool


def labelled_values(text: str, found: Sequence[FoundSecret]) -> list[LabelledValue]:
    pairs = zip(labels_of(text, found), found, strict=True)
    return [LabelledValue(label=label, value=secret.value) for label, secret in pairs]


def _thing(value: SealedValue) -> SharedThing:
    return private_thing("sealed_value", value.id, value.text).model_copy(update={"derived_from": value.derived_from})


@dataclass
class SecretService:
    values: SealedValueRepository
    keyring: Keyring
    visibility: VisibilityService
    shared: SharedThingService
    rooms: RoomRepository

    async def seal(
        self, user: Turn, room: str | None, given: Sequence[LabelledValue], derived_from: Sequence[str] = ()
    ) -> Sealing:
        """Stores values. An older one with the same label stays, to be shown on request. Raises `KeyUnavailable`."""
        newest = {identity(item): item for item in reversed(await self.values.in_scope(Scope(user.person.id, room)))}
        sealed, uses, has_replaced = list[SealedValue](), Counter[object](), False
        for item in given:
            new = SealedValue(
                person=user.person.id,
                room=room,
                text=shortened(item.label, _LONGEST_LABEL) or user.t("secrets.unnamed", time=f"{user.now:%F %T}"),
                sealed=await self.keyring.seal(item.value),
                speaker=user.person.name,
                at=user.now,
                derived_from=list(derived_from),
            )
            uses[identity(new)] += 1
            if (count := uses[identity(new)]) > 1:  # Values that are given together do not replace each other.
                new.text += f" ({count})"
            if room and (old := newest.get(identity(new))) and old.person != new.person:
                new.is_claim = bool(await self.shared.members_among(await self.rooms.get(room), [new.person]))
            old = newest.get(identity(new))
            is_known = old is not None and await self._decrypt(old) == item.value
            has_replaced |= old is not None and not is_known
            sealed.append(old if old and is_known and old.person == new.person else new)
        for value in sealed:
            await self.values.save(value)
        known = {value.id for value in newest.values()}
        # The journal gets only a value's label, so undoing can delete a value but never bring one back.
        added = [
            ThingChange(_thing(value), "add", {"kept": False}, {"kept": True})
            for value in sealed
            if value.id not in known
        ]
        await self.shared.record(user, *added)
        return Sealing(sealed, has_replaced)

    async def read(self, turn: Turn, thing: SharedThing) -> Fields:
        return {"kept": await self.values.get(turn.person.id, thing.id) is not None}

    async def discard(self, turn: Turn, thing: SharedThing, _: Fields) -> None:
        if value := await self.values.get(turn.person.id, thing.id):
            await self.values.delete(value)

    async def visible_to(self, user: UserContext) -> list[SealedValue]:
        """Returns the newest first."""
        scope = await self.visibility.scope(user)
        return [value for value in await self.values.in_scope(scope) if scope.may_show(value.room, value.at)]

    async def decrypted_values(self, scope: Scope) -> set[str]:
        """Returns the decrypted values, so that they can be recognised in a text. They must never be shown."""
        return set(filter(None, await asyncio.gather(*map(self._decrypt, await self.values.in_scope(scope)))))

    async def describe(self, user: UserContext) -> ExportSection:
        labels = [escaped(value.text) for value in await self.values.of_person(user.person.id)]
        return ExportSection(user.t("secrets.heading"), labels)

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """Imports a value as a private one. Raises `ValueError` if another Kith sealed it."""
        value = SealedValue.model_validate(record | {"person": user.person.id, "room": None})
        if await self.values.get(value.person, value.id):
            return False
        if await self._decrypt(value) is None:
            raise ValueError("it was sealed with a key that this Kith does not have")
        await self.values.save(value.model_copy(update={"text": shortened(redact(value.text), _LONGEST_LABEL)}))
        return True

    async def _decrypt(self, value: SealedValue) -> str | None:
        with suppress(KeyUnavailable):
            return await self.keyring.open(value.sealed)
        return None
