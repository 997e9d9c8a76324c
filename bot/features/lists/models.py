"""An item on a list."""

from bot.infra.owned import Owned

DEFAULT_LIST = "to-do"


class ListItem(Owned):
    room: str | None
    name: str  # of its list
    text: str
