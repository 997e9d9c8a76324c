"""Finds where recalled things were said: the room's name, a link to the message, and the speaker's role."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from adapters.channel import LinksToMessages
from bot.core.identity.models import Room
from bot.core.identity.repository import PersonRepository
from bot.core.origins import MessageKey, Origins, Said, key_of
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.services.people.visibility import Visibility
from bot.core.turn_log import RELAYED
from bot.infra.jobs.outbox import Channels
from memory import Entry, Item
from memory.memory import Memory


@dataclass
class MessageLinks:
    channels: Channels
    memory: Memory

    async def to(self, rooms: Sequence[Room], messages: Iterable[MessageKey]) -> dict[MessageKey, str]:
        """Returns the links to messages of these rooms, where the platform has links."""
        with_links = {platform for platform, channel in self.channels.items() if isinstance(channel, LinksToMessages)}
        linked = {room.id: room for room in rooms if room.place.platform in with_links}
        entries = await self.memory.log.in_rooms([key for key in messages if key[0] in linked])
        links = {
            (entry.room, entry.message_id): self._link(linked[entry.room], entry) for entry in entries if entry.room
        }
        return {key: link for key, link in links.items() if link}

    def _link(self, room: Room, entry: Entry) -> str | None:
        """Imported and relayed lines and Kith's own are logged under ids that the platform does not know."""
        channel, place = self.channels[room.place.platform], room.place
        is_in_room = f"{entry.conversation}:".startswith(f"{place.key}:")
        is_a_message = (entry.speaker or entry.role == "command") and not (entry.imported or RELAYED in entry.details)
        if not (is_in_room and is_a_message):
            return None
        assert isinstance(channel, LinksToMessages)
        thread = entry.conversation.removeprefix(place.key).removeprefix(":") or None
        return channel.link(place.model_copy(update={"thread": thread}), entry.message_id)


@dataclass
class OriginService:
    links: MessageLinks
    membership: MembershipService
    people: PersonRepository
    memory: Memory

    async def of(self, visible: Visibility, shown: Sequence[Said], linked: Sequence[Said] | None = None) -> Origins:
        """Finds the origins of what is shown. Only the `linked` things get links, which by default are all."""
        keys = filter(None, map(key_of, shown if linked is None else linked))
        moderated = {room.id: room for room in visible.rooms if room.is_moderated}
        passages = [
            each for each in shown if isinstance(each, Item) and each.kind == "passage" and each.room in moderated
        ]
        senders = await self.memory.documents.senders(visible.scope, [each.id for each in passages])
        passages = [each.model_copy(update={"person": senders[each.id]}) for each in passages if each.id in senders]
        is_admin = await self._roles(moderated, [*shown, *passages])
        claims = {each.id: senders[each.id] for each in passages if not is_admin[each.room or "", senders[each.id]]}
        names = {person.id: person.name for person in await self.people.some([*claims.values()])} if claims else {}
        sent_by_member = {id: names.get(sender, "unknown") for id, sender in claims.items()}
        return Origins(visible.titles, await self.links.to(visible.rooms, keys), is_admin, sent_by_member)

    async def _roles(self, moderated: Mapping[str, Room], shown: Sequence[Said]) -> dict[tuple[str, str], bool]:
        speakers = {(each.room, each.person) for each in shown if each.room and each.room in moderated and each.person}
        people = {person.id: person for person in await self.people.some([person for _, person in speakers])}
        is_admin = dict.fromkeys(speakers, False)
        with suppress(PlatformOutage):  # Nobody's words then count as an admin's.
            for room, id in speakers:
                is_admin[room, id] = id in people and await self.membership.is_admin(people[id], moderated[room])
        return is_admin
