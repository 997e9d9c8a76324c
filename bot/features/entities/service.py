"""Looks up people and things, and merges or separates them. Call it outside a transaction."""

from dataclasses import dataclass, replace
from itertools import chain, islice

from bot.core import Turn, UserContext
from bot.core.services.people.directory import PeopleDirectory, is_member
from bot.core.services.people.names import people_named
from bot.core.services.people.visibility import VisibilityService
from bot.core.turn_log import log_request
from bot.features.entities.models import AmbiguousName, EntityCard, Lookalikes, SameNameTwice
from memory import Change, Entity, Item, KnownEntities, KnownEntity, OnChange
from memory.entities.spelling import name_key
from memory.memory import Memory
from memory.types import BEINGS, Link

_QUESTIONS_A_FACT = 2


@dataclass
class EntityService:
    memory: Memory
    visibility: VisibilityService
    directory: PeopleDirectory

    async def beings(self, user: UserContext) -> list[KnownEntity]:
        """Returns the people and pets that this place has heard of, the most mentioned first."""
        listed = [each for each in (await self._known(user)).all if each.is_listed and each.kind in BEINGS]
        return sorted(listed, key=lambda entity: -len(entity.facts))

    async def cards(self, user: UserContext, words: str) -> list[EntityCard]:
        scope, known = await self.visibility.scope(user), await self._known(user)
        found = known.look_up(words, user.person.id)
        facts = (await self.memory.facts.list(scope, everyone=True))[::-1] if found else []
        cards = []
        for each in found:
            about = [one for one in facts if one.version in each.facts or known.subject_of(one) is each]
            cards.append(EntityCard(each, await self.memory.with_disagreements_marked(scope, about)))
        return cards

    async def profiles(self, user: UserContext, words: str) -> list[tuple[str, list[Item]]]:
        """Returns the name and the profile of each one whom the words mean. With no words, that is the person."""
        scope = await self.visibility.scope(user)
        known = await self.memory.entities.known(scope)
        if not words:
            return [(user.person.name, await self.memory.profile(scope, _known_only_from_others(user, known)))]
        found = known.look_up(words, user.person.id)
        return [(each.name, await self.memory.profile(scope, each)) for each in found]

    async def spelled_like(self, user: UserContext, words: str) -> list[KnownEntity]:
        return [each for each in (await self._known(user)).spelled_like(words) if each.is_listed or each.speakers]

    async def are_two_members(self, user: UserContext, sides: tuple[Entity, Entity]) -> bool:
        known, visible = await self._known(user), await self.visibility.of(user)
        members = await self.directory.all_members([*filter(None, [user.room]), *visible.rooms])

        def meant(side: Entity) -> set[str]:
            if entities := _meant(user, known, side):
                return {member.id for member in members for entity in entities if is_member(entity, member)}
            return {member.id for member in people_named(side.name, members)}

        one, other = map(meant, sides)
        return bool(one and other) and one.isdisjoint(other)

    async def of_different_kinds(self, user: UserContext, sides: tuple[Entity, Entity]) -> Lookalikes | None:
        """Returns the pair to ask about if, for example, one is known as a pet and the other as a person."""
        known = await self._known(user)
        found = [entity for side in sides for entity in _meant(user, known, side)[:1]]
        return Lookalikes(found[0], found[1], sides) if len({each.kind for each in found} - {""}) == 2 else None

    async def sides(self, user: UserContext, one: str, other: str) -> tuple[Entity, Entity]:
        """Returns the mentions for two names, either of which may be new. Raises `AmbiguousName` or `SameNameTwice`.

        One name twice stands for the person's own bearer of it, and the one whom the others mean.
        """
        known = await self._known(user)
        found = {words: known.named(words, user.person.id) for words in (one, other)}
        kind = next((entity.kind for entities in found.values() for entity in entities if entity.kind), "person")

        def mention(words: str) -> Entity:
            if len(entities := found[words]) > 1:
                raise AmbiguousName(words, entities)
            is_a_name = not entities or name_key(words) in map(name_key, entities[0].names)
            return Entity(name=words, kind=kind) if is_a_name else entities[0].as_mention

        name = one
        if name_key(one) != name_key(other):
            sides = mention(one), mention(other)
            if found[one] != found[other] or name_key(name := sides[0].name) != name_key(sides[1].name):
                return sides
        users = known.users_of_name(name)
        if len(users) < 2 or user.person.id not in users:
            raise SameNameTwice(is_used_by_others=len(users) > 1)
        return _twice(name, kind)

    async def link(
        self, turn: Turn, sides: tuple[Entity, Entity], link: Link, text: str, on_change: OnChange
    ) -> list[Change]:
        return await self.memory.entities.link(turn.scope, sides, link, text, await log_request(turn, text), on_change)

    async def lookalikes(self, user: UserContext, version: str) -> list[Lookalikes]:
        """A room's answer is stored there, so a room is asked only about its own names."""
        known = await (self.memory.entities.known(user.scope) if user.room else self._known(user))
        apart = (Lookalikes(new, old, (new.as_mention, old.as_mention)) for new, old in known.lookalikes(version))
        joined = (Lookalikes(one, one, _twice(said.name, one.kind)) for said, one in known.joined_namesakes(version))
        return list(islice(chain(apart, joined), _QUESTIONS_A_FACT))

    async def _known(self, user: UserContext) -> KnownEntities:
        return await self.memory.entities.known(await self.visibility.scope(user))


def _meant(user: UserContext, known: KnownEntities, side: Entity) -> list[KnownEntity]:
    return known.named(f"{side.role} {side.name}".strip(), user.person.id)


def _known_only_from_others(user: UserContext, known: KnownEntities) -> KnownEntity | None:
    """Someone who has stated no fact here is no entity's speaker, so they are found by their name."""
    if any(user.person.id in each.speakers for each in known.all):
        return None
    found = [each for each in known.all if not each.speakers and is_member(each, user.person)]
    return replace(found[0], speakers=frozenset([user.person.id])) if len(found) == 1 else None


def _twice(name: str, kind: str) -> tuple[Entity, Entity]:
    return Entity(name=name, kind=kind), Entity(name=name, kind=kind)
