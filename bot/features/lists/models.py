"""An item on a list, a list as someone sees it, and the payloads of its buttons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.core import Payload, Room
from bot.core.services.shared.models import Denial
from bot.infra.owned import DerivedFrom, Owned

DEFAULT_LIST = "to-do"
MOST_ITEMS = 500
LONGEST_ITEM = 1000
ListAction = Literal["add", "remove", "clear"]


class ListItem(Owned):
    """An item with no text keeps a room's empty list alive, so that its members go on adding to that list."""

    room: str | None
    name: str  # The name of its list.
    text: str
    untrusted: bool = False  # A model wrote it with outside text in view.

    @property
    def sources(self) -> list[str]:
        """Returns the ids that a message derives from if it repeats this item."""
        return [self.id, *self.derived_from]


@dataclass(frozen=True)
class NamedList:
    name: str
    room: Room | None  # A person's own list has no room.
    items: Sequence[ListItem] = ()
    is_a_guess: bool = field(default=False, compare=False)  # Its name is only like the one that was said.
    is_from_elsewhere: bool = field(default=False, compare=False)  # In a room, a list outside it was named.
    has_namesake: bool = field(default=False, compare=False)  # This place can see another list of that name.

    @property
    def room_id(self) -> str | None:
        return self.room.id if self.room else None


@dataclass(frozen=True)
class UnclearItem:
    """Words that were to tick off an item, but that match none or several, or match only nearly."""

    words: str
    candidates: Sequence[ListItem]
    is_exact: bool


@dataclass(frozen=True)
class ListChange:
    target: NamedList
    outcome: Literal["add", "remove", "unchanged", "ticked_already", "full", "too_long"]
    items: Sequence[ListItem] = ()  # These were added or removed.
    derived_from: Sequence[str] = ()
    unclear: Sequence[UnclearItem] = ()
    denials: Sequence[Denial] = ()


class ChangeOneList(Payload):
    """The answer to which list was meant. Stored buttons of format 2 also use it to tick an item off."""

    stored_as = "list.change"
    room: str | None
    name: str
    action: ListAction
    texts: list[str]
    derived_from: DerivedFrom = []


class ClearItems(Payload):
    """Clears a list of the items that it had when someone asked for that."""

    stored_as = "list.remove"
    room: str | None
    name: str
    ids: list[str]


class TickItem(Payload):
    stored_as = "list.tick"
    room: str | None
    name: str
    id: str


class TickItems(Payload):
    """Ticks off the items that someone was overheard to have got."""

    stored_as = "list.tick_several"
    room: str
    name: str
    ids: list[str]
