"""Describes a document as a shared thing, for the features that change documents."""

from bot.core.ports import SharedThing
from bot.core.services.shared.models import PRIVATE
from memory.documents import Saved


def document_thing(saved: Saved) -> SharedThing:
    return SharedThing(kind="document", id=saved.id, room=saved.room or PRIVATE, maker=saved.person, title=saved.title)
