"""Describes a room's document as a shared thing, for the features that change documents."""

from bot.core.ports import SharedThing
from memory.documents import Saved


def document_thing(saved: Saved) -> SharedThing:
    assert saved.room
    return SharedThing(kind="document", id=saved.id, room=saved.room, maker=saved.person, title=saved.title)
