"""Who may do what in a room."""

import math
from dataclasses import dataclass

from adapters.matrix.api import MatrixPayload, object_at, strings_at

_CREATORS_HAVE_A_LEVEL = {str(version) for version in range(1, 12)}  # In later room versions, creators outrank all.
_CREATOR = 100  # A creator has this level until the room sets any.


@dataclass(frozen=True)
class PowerLevels:
    creation: MatrixPayload  # This is the room's `m.room.create` event.
    content: MatrixPayload

    def of(self, user: str) -> float:
        settings, is_sender = object_at(self.creation, "content"), user == self.creation.get("sender")
        is_creator = is_sender or user in strings_at(settings, "additional_creators")
        if is_creator and str(settings.get("room_version", "1")) not in _CREATORS_HAVE_A_LEVEL:
            return math.inf
        if not self.content:
            return _CREATOR * is_sender
        return _level(object_at(self.content, "users").get(user, self.content.get("users_default")))

    def to_send(self, kind: str) -> int:
        return _level(object_at(self.content, "events").get(kind, self.content.get("events_default")))

    def has_own_level(self, kind: str) -> bool:
        return kind in object_at(self.content, "events")


def _level(value: int | str | None) -> int:
    """Rooms before version 10 may have a level as a string."""
    try:
        return int(value or 0)
    except (TypeError, ValueError):
        return 0
