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
    """The spaces that hold something which `person` said in, or shared with, `rooms`."""
    return [person_space(person), *map(room_space, rooms)]


def within(*spaces: str) -> Document:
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
        """Where what is said here is kept."""
        return person_space(self.person) if self.room is None else room_space(self.room)

    @property
    def spaces(self) -> list[str]:
        """All that can be seen from here."""
        return audience(self.person, dict.fromkeys(self.member_of)) if self.private else [self.space]

    @property
    def filed_in(self) -> list[str]:
        """The spaces that get a copy of what is said here."""
        return audience(self.person, [self.room] if self.room else [])

    def here(self) -> Document:
        """What was said in this very place."""
        return {"space": self.space, "room": self.room}

    def visible(self) -> Document:
        return within(*self.spaces)

    def own(self) -> Document:
        """What the person said themselves, as far as it can be seen from here."""
        return {"space": self.space, "person": self.person}

    def tone(self) -> Document:
        """The person's tastes in style that hold in every room. Kith words these, so they quote nothing private."""
        return {"space": person_space(self.person), "kind": "style", "everywhere": True}
