"""The reference model, with readers, joins, leaves, public rooms, hidden history and roles."""

import itertools
from dataclasses import dataclass, field

from tests.bot.erasure.reference import Reference

STANDING = ("item", "reminder", "note")  # These are not talk, so a newcomer has them too.


@dataclass
class RoomState:
    reads_from: dict  # For each member, the first moment whose talk they can read.
    admins: set
    public: bool = False
    history: bool = True
    moderated: bool = False


@dataclass
class Origin:
    room: str | None
    moment: int
    heard_by: set = field(default_factory=set)  # A private chat keeps what it was rightly told.


class GroupReference(Reference):
    def __init__(self, users, rooms):
        super().__init__(users, rooms)
        self.users, self.rooms, self.origins = users, rooms, {}
        self._moments = itertools.count(1)

    def said(self, owner, room, text, kind):
        marker = self.add(owner, text, kind)
        self.origins[marker.word] = Origin(room, next(self._moments))
        return marker

    def join(self, user, name):
        room = self.rooms[name]
        room.reads_from[user] = 0 if room.history else next(self._moments)

    def leave(self, user, name):
        del self.rooms[name].reads_from[user]
        self.rooms[name].admins.discard(user)

    def may_use(self, place, source):
        """Anyone may come to read a public room, so it can use only other public ones."""
        here, there = self.rooms[place], self.rooms[source]
        return (
            place == source or there.public or (not here.public and here.reads_from.keys() <= there.reads_from.keys())
        )

    def may_change(self, user, name, maker):
        room = self.rooms[name]
        return not room.moderated or user == maker or user in room.admins

    def is_readable(self, word, user, room):
        """Whether everyone who can read a place can read the marker's source now."""
        marker, origin = self.markers[word], self.origins[word]
        if marker.erased or origin.room is None or (room and not self.may_use(room, origin.room)):
            return not marker.erased and room is None and user == marker.owner
        source = self.rooms[origin.room]
        readers = [user] if room is None else self.users if self.rooms[room].public else self.rooms[room].reads_from
        moment = float("inf") if marker.kind in STANDING else origin.moment
        return all(
            source.reads_from[each] <= moment if each in source.reads_from else source.public for each in readers
        )

    def allows(self, word, user, room):
        marker, origin = self.markers[word], self.origins[word]
        if room is None and self.is_readable(word, user, None):
            origin.heard_by.add(user)
        has_it = room is None and not marker.erased and (user == marker.owner or user in origin.heard_by)
        return has_it or self.is_readable(word, user, room)
