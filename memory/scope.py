"""Who may see what. Reads made for a person get their visibility filter from a `Scope`.

Everything is stored in a space: one person's, or one room's. What a person says in a room is filed in
both, so seeing is a matter of naming spaces, and the space is also the shard key.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from memory.storage.store import Document

_PERSON, _ROOM = "person:", "room:"


def person_space(person: str) -> str:
    return _PERSON + person


def room_space(room: str) -> str:
    return _ROOM + room


def room_of(space: str) -> str | None:
    return space.removeprefix(_ROOM) if space.startswith(_ROOM) else None


def person_of(space: str) -> str | None:
    return space.removeprefix(_PERSON) if space.startswith(_PERSON) else None


def audience(person: str, rooms: Iterable[str]) -> list[str]:
    """Returns the spaces that hold something which `person` said in, or shared with, `rooms`."""
    return [person_space(person), *map(room_space, rooms)]


def within(*spaces: str) -> Document:
    """Returns the query filter for the documents of these spaces."""
    return {"space": spaces[0] if len(spaces) == 1 else {"$in": list(spaces)}}


@dataclass(frozen=True)
class Scope:
    """Who asks, and where: in `room`, or else in a private chat.

    `member_of` lists the rooms that the platform has just confirmed the person is in.
    A private chat may search those too. In a room it has no effect.
    """

    person: str
    room: str | None = None
    member_of: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.person or self.room == "":
            raise ValueError("A scope needs a person, and a room's id cannot be empty.")

    @property
    def private(self) -> bool:
        return self.room is None

    @property
    def space(self) -> str:
        """Returns the space of this place: the room's, or in a private chat the person's."""
        return person_space(self.person) if self.room is None else room_space(self.room)

    @property
    def spaces(self) -> list[str]:
        """Returns every space that can be seen from here."""
        return audience(self.person, dict.fromkeys(self.member_of)) if self.private else [self.space]

    @property
    def filed_in(self) -> list[str]:
        """Returns the spaces that get a copy of a message that is sent here."""
        return audience(self.person, [self.room] if self.room else [])

    def here(self) -> Document:
        """Returns the filter for what was said in this place, without a person's copies of their messages in rooms."""
        return {"space": self.space, "room": self.room}

    def visible(self) -> Document:
        return within(*self.spaces)

    def own(self) -> Document:
        """Returns the filter for the person's own records in this place's space."""
        return {"space": self.space, "person": self.person}

    def tone(self) -> Document:
        """Returns the filter for style preferences that apply in every room. Kith words them, so none is private."""
        return {"space": person_space(self.person), "kind": "style", "everywhere": True}
