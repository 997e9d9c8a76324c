"""Finds what an erasure would take, and starts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.core import Room, Turn, UserContext
from bot.core.identity.repository import RoomRepository
from bot.core.ports import SharedThing
from bot.core.services.data_changes.models import RoomErasure
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.imported_speakers import ImportedSpeakers
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.personal_data.service import PersonalDataService
from bot.core.services.shared.models import PRIVATE, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.infra.jobs.sent import SentRepository
from bot.infra.owned import new_id
from memory import Erasure, Fact, Preview, Scope
from memory.memory import Memory
from memory.scope import room_of


@dataclass(frozen=True)
class RoomPreview:
    """What an admin would erase of others' words in a room."""

    room: Room
    previews: dict[str, Preview]  # Each is one person's, by their id.

    @property
    def erasure(self) -> RoomErasure:
        return RoomErasure(room=self.room.id, parts={person: each.erasure for person, each in self.previews.items()})


@dataclass(frozen=True)
class ErasureOffer:
    preview: Preview
    # "nearest": nothing has the words, so this is the closest fact. "again": more matches than was confirmed.
    kind: Literal["forget", "nearest", "again"] = "forget"
    others: RoomPreview | None = None


@dataclass(frozen=True)
class EverythingOffer:
    facts: list[Fact]
    can_delete_messages: bool


@dataclass
class ForgettingService:
    """A preview reads all of a person's data, so make it outside a transaction."""

    memory: Memory
    data_changes: DataChangeService
    imported_speakers: ImportedSpeakers
    sent: SentRepository
    membership: MembershipService
    shared: SharedThingService
    rooms: RoomRepository
    visibility: VisibilityService
    personal_data: PersonalDataService

    async def preview(self, user: UserContext, words: str, facts: Sequence[str] = ()) -> Preview:
        """What Kith derived for others in a room that the person cannot read is erased too, but is not shown."""
        await self.imported_speakers.assign_lines(user.person)
        preview = await self.memory.eraser.preview(user.scope, words, facts=facts)
        others = [each for each in preview.dependents if room_of(each.space) and each.person != user.person.id]
        readable = (await self.visibility.scope(user)).spaces if others else []
        unseen = {each.id for each in others if each.space not in readable}
        return preview.model_copy(
            update={"dependents": tuple(one for one in preview.dependents if one.id not in unseen)}
        )

    async def offer(
        self, user: UserContext, words: str, request: Sequence[str], room: Room | None = None
    ) -> ErasureOffer | None:
        """Returns None if nothing matches. `request` has the id of the message that asks to forget the words.

        If the person asked in a `room` of which they are an admin, the offer also covers what others said there.
        """
        preview = await self.preview(user, words)
        is_admin = room is not None and await self.membership.administers(user, room)
        if room and is_admin and (others := await self._preview_room(user, room, words)):
            return ErasureOffer(preview.model_copy(update={"similar": ()}), others=others)
        if preview.similar and _matches_only(preview, request):
            return ErasureOffer(await self.preview(user, words, [preview.similar[0].id]), "nearest")
        return ErasureOffer(preview) if preview else None

    async def offer_everything(self, user: UserContext) -> EverythingOffer:
        return EverythingOffer(await self.memory.facts.list(user.scope), bool(await self.sent.some(user.person.id, 1)))

    async def recheck(
        self, user: UserContext, confirmed: Erasure, others: RoomErasure | None = None
    ) -> Erasure | ErasureOffer:
        """Returns what to erase, or a new offer if more has come to match since the person saw the preview.

        It brings `others` up to date, and raises `NotAllowed` if the person is no longer an admin of its room.
        """
        in_room, is_confirmed = None, True
        if others and (room := await self.rooms.get(others.room)):
            await self.shared.require_admin(user, room, even_if_trusted=True)
            in_room = await self._preview_room(user, room, confirmed.words)
            for person in in_room.previews if in_room else ():
                part = others.parts.get(person) or Erasure(words=confirmed.words, room=room.id)
                checked = await self.memory.eraser.recheck(Scope(person), part)
                others.parts[person], is_confirmed = checked or part, is_confirmed and checked is not None
        if is_confirmed and (erasure := await self.memory.eraser.recheck(user.scope, confirmed)):
            return erasure
        stored = {fact.id for fact in await self.memory.facts.list(user.scope, None)}
        chosen = [fact for fact in (confirmed.chosen if confirmed.words else confirmed.facts) if fact in stored]
        return ErasureOffer(await self.preview(user, confirmed.words, chosen), "again", in_room)

    async def forget(
        self, turn: Turn, erasure: Erasure | None, delete_messages: bool, others: RoomErasure | None = None
    ) -> None:
        """Starts an erasure; None erases the whole person. What the turn has said is sent once it is done."""
        talk = SharedThing(kind="talk", id=new_id(), room=others.room if others else PRIVATE, maker=None, title="")
        await self.shared.record(turn, ThingChange(talk, "erase"))
        await self.data_changes.forget(turn, erasure, delete_messages=delete_messages, others=others)

    async def _preview_room(self, user: UserContext, room: Room, words: str) -> RoomPreview | None:
        previews = await self.memory.eraser.preview_room(room.id, words, await self.personal_data.makers_in(room.id))
        previews.pop(user.person.id, None)  # The person's own preview covers their part.
        return RoomPreview(room, previews) if previews else None


def _matches_only(preview: Preview, entries: Sequence[str]) -> bool:
    erasure = preview.erasure
    return not (erasure.documents or erasure.records or erasure.lines) and {*erasure.entries} <= {*entries}
