"""Who may see what. Reads made for a person get their visibility filter from a `Scope`.

Everything is stored in a space: one person's, or one room's. What a person says in a room is filed in
both, so seeing is a matter of naming spaces, and the space is also the shard key.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from memory.storage.store import Document

_PERSON, _ROOM = "person:", "room:"
# These fields say when a message, a fact, a document and an episode came to a room.
_TIMES = ("at", "sources.at", "learned_at", "saved_at", "started_at")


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

    A place may use what a room holds when everyone who can read the place can read that room. The caller vouches for
    those rooms in `readable`. `member_of` vouches only for the person, so it counts only in their private chat.
    `since` gives, for a room whose earlier talk some reader of this place may not see, the moment when that ends.
    """

    person: str
    room: str | None = None
    member_of: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    since: Mapping[str, datetime] = field(default_factory=dict, compare=False)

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
    def other_rooms(self) -> list[str]:
        """Returns the rooms that this place may use, apart from itself."""
        rooms = (*self.readable, *(self.member_of if self.private else ()))
        return [room for room in dict.fromkeys(rooms) if room != self.room]

    @property
    def spaces(self) -> list[str]:
        """Returns every space that can be seen from here, this place's first."""
        return [self.space, *map(room_space, self.other_rooms)]

    @property
    def hides_own_talk(self) -> bool:
        return self.room in self.since

    @property
    def with_all_talk(self) -> "Scope":
        """Returns the scope for work that writes from a room's whole history, and shows nobody anything."""
        return replace(self, since={})

    @property
    def filed_in(self) -> list[str]:
        """Returns the spaces that get a copy of a message that is sent here."""
        return audience(self.person, [self.room] if self.room else [])

    def here(self) -> Document:
        """Returns the filter for what was said in this place, without a person's copies of their messages in rooms."""
        return {"space": self.space, "room": self.room}

    def visible(self) -> Document:
        return within(*self.spaces) | self.not_hidden()

    def not_hidden(self) -> Document:
        """Returns a filter that leaves out talk from before `since`, and what was drawn from rooms that are not usable.

        `may_show` is the same rule for one record.
        """
        hidden: list[Document] = [{"drawn_from": {"$elemMatch": {"$nin": sorted(self._usable.values())}}}]
        for room, moment in self.since.items():
            hidden.append({"space": room_space(room), "$or": [{name: {"$lt": moment}} for name in _TIMES]})
        return {"$and": [{"$nor": hidden}]}  # Callers add an `$or` and a `$nor` of their own.

    def may_show(self, room: str | None, at: datetime, drawn_from: Iterable[str] = ()) -> bool:
        """Whether this place may show what came to a room at a moment, and was drawn from some other rooms."""
        is_in_time = room is None or (room in self._usable and at >= self.since.get(room, at))
        return is_in_time and set(drawn_from) <= set(self._usable.values())

    @property
    def drawn_from(self) -> list[str]:
        """Returns the `drawn_from` for a reply that is written in this room with this scope."""
        return [self._usable[room] for room in self.other_rooms] if self.room else []

    @cached_property
    def _usable(self) -> dict[str, str]:
        """Names each usable room with its `since`, because a new reply may repeat old talk."""
        rooms = [*filter(None, [self.room]), *self.other_rooms]
        return {room: f"{room} since {self.since[room].timestamp()}" if room in self.since else room for room in rooms}

    def own(self) -> Document:
        """Returns the filter for the person's own records in this place's space."""
        return {"space": self.space, "person": self.person} | (self.not_hidden() if self.hides_own_talk else {})

    def tone(self) -> Document:
        """Returns the filter for style preferences that apply in every room. Kith words them, so none is private."""
        return {"space": person_space(self.person), "kind": "style", "everywhere": True}
