"""An item on a list, a list as someone sees it, and the payloads of its buttons."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    @property
    def sources(self) -> list[str]:
        """For whatever quotes it."""
        return [self.id, *self.derived_from]


@dataclass(frozen=True)
class NamedList:
    name: str
    room: Room | None  # None: the person's own
    items: Sequence[ListItem] = ()


class ChangeOneList(Payload):
    """The answer to which list was meant, and the button that ticks an item off."""

    stored_as = "list.change"
    room: str | None
    name: str
    action: ListAction
    texts: list[str]
    derived_from: DerivedFrom = []
