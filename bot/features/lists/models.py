"""An item on a list."""

from bot.infra.owned import Owned

DEFAULT_LIST = "to-do"


class ListItem(Owned):
    room: str | None
    name: str  # of its list
    text: str

    @property
    def sources(self) -> list[str]:
        """For whatever quotes it."""
        return [self.id, *self.derived_from]
