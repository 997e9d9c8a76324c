"""An item on a list, a list as someone sees it, and the payloads of its buttons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.core import Payload, Room
from bot.infra.owned import DerivedFrom, Owned

DEFAULT_LIST = "to-do"
ListAction = Literal["add", "remove", "clear"]


class ListItem(Owned):
    """One with no text keeps a room's list in being when it is empty, so that members go on adding to that one."""

    room: str | None
    name: str  # of its list
    text: str
    untrusted: bool = False  # a model wrote it with outside text in view

    @property
    def sources(self) -> list[str]:
        """For whatever quotes it."""
        return [self.id, *self.derived_from]


@dataclass(frozen=True)
class NamedList:
    name: str
    room: Room | None  # None: the person's own
    items: Sequence[ListItem] = ()
    is_a_guess: bool = field(default=False, compare=False)  # its name is only like the one that was said
    meant_elsewhere: bool = field(default=False, compare=False)  # in a room, the name was of a list from outside it


class ChangeOneList(Payload):
    """The answer to which list was meant. Release 0.1 also stored it in the button that ticks an item off."""

    stored_as = "list.change"
    room: str | None
    name: str
    action: ListAction
    texts: list[str]
    derived_from: DerivedFrom = []


class TickItem(Payload):
    stored_as = "list.tick"
    room: str | None
    name: str
    id: str
