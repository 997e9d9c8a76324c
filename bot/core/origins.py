"""Where the things that a reply or a prompt shows were said. `services/origins.py` finds that out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memory import Entry, Item

Said = Entry | Item
MessageKey = tuple[str, str]
"""A room's id, and the platform's id of a message in it."""


def key_of(said: Said) -> MessageKey | None:
    ids = (said.message_id,) if isinstance(said, Entry) else said.sources
    return (said.room, ids[-1]) if said.room and ids else None


@dataclass(frozen=True)
class Origins:
    titles: Mapping[str, str] = field(default_factory=dict)  # These are of the rooms other than this place.
    links: Mapping[MessageKey, str] = field(default_factory=dict)
    is_admin: Mapping[tuple[str, str], bool] = field(default_factory=dict)  # It has the speakers in moderated rooms.
    # This names, by a passage's id, the sender of a document in a moderated room who is not an admin there.
    sent_by_member: Mapping[str, str] = field(default_factory=dict)

    def title(self, said: Said) -> str | None:
        return self.titles.get(said.room or "")

    def link(self, said: Said) -> str | None:
        return self.links.get(key) if (key := key_of(said)) else None

    def is_claim(self, said: Said) -> bool:
        """Whether it was said in a moderated room by someone who is not an admin there."""
        return self.is_admin.get((said.room or "", said.person or "")) is False

    def speaker(self, said: Said, name: str) -> str:
        """Words a speaker for a model. The role comes first, where a name that someone has chosen cannot imitate it."""
        is_admin = self.is_admin.get((said.room or "", said.person or ""))
        return name if is_admin is None else f"[{'admin' if is_admin else 'member'}] {name}"


UNKNOWN_ORIGINS = Origins()
