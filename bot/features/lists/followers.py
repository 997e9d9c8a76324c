"""Offers list items to the feature that follows changes of facts."""

from dataclasses import dataclass

from bot.core import Turn, UserContext
from bot.core.services.shared.followers import Follower, FollowerKey, FollowerReach, ThingRevision
from bot.core.services.shared.models import ChangeAction, Denial, ProposedChange, ThingChange
from bot.core.services.shared.service import SharedThingService
from bot.features.lists.models import ListItem
from bot.features.lists.repository import ListRepository
from bot.features.lists.things import item_thing


@dataclass
class ListFollowers:
    items: ListRepository
    shared: SharedThingService

    async def within(self, _: UserContext, reach: FollowerReach) -> list[Follower]:
        items = [*await self.items.private_of(reach.people), *await self.items.in_rooms(reach.rooms)]
        return [_follower(item) for item in items if item.text]

    async def get(self, _: UserContext, key: FollowerKey) -> Follower | None:
        item = await self.items.get(key.owner, key.id)
        return _follower(item) if item and item.text else None

    async def revise(
        self, turn: Turn, follower: Follower, revision: ThingRevision, proposal: ProposedChange | None
    ) -> Denial | None:
        before = await self.items.get(follower.key.owner, follower.key.id)
        assert before
        sources = list(dict.fromkeys([*before.derived_from, *revision.derived_from]))
        after = before.model_copy(update={"text": revision.text or "", "derived_from": sources})
        if denial := await self.shared.check(turn, thing := item_thing(before), proposal):
            return denial
        action: ChangeAction = "remove" if revision.ends else "reword"
        stored = after if after.text or after.room else None
        await self.shared.record(turn, ThingChange(thing, action, before, stored, after.text, proposal is None))
        # In a room, an item with no text keeps its list alive.
        await (self.items.save(after) if after.text or after.room else self.items.delete(before))
        return None


def _follower(item: ListItem) -> Follower:
    return Follower(FollowerKey("list_item", item.id, item.person, item.room), item.text, item.sources)
