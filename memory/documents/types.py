"""A saved document, and the pieces that it comes in."""

from datetime import datetime

from pydantic import Field, model_validator

from memory.scope import room_of
from memory.types import Entity, Record, SourceIds


class Part(Record):
    """Text that can be cited by one `place`, such as "page 3"."""

    place: str = ""
    text: str


class DocumentPassage(Part):
    """A part that is short enough to be found by a search."""

    table_context: str = ""
    """If the passage starts inside a table, these rows above it could be headers. They are not its own text."""


class Outline(Record):
    summary: str = ""
    topic: tuple[str, ...] = ()
    """The document's branch of the topic tree, from the root."""
    points: tuple[Part, ...] = ()
    """The document's key sentences, word for word."""
    entities: tuple[Entity, ...] = ()
    is_draft: bool = False
    """Rules have made it, and no model has improved it yet."""
    has_chosen_topic: bool = False
    """A person has chosen its topic."""


class Saved(Record):
    """A document. `person` saved it."""

    id: str
    person: str
    room: str | None = Field(None, exclude=True)
    """The document was saved in this room, or else in private. It is not stored, since the space says it."""
    title: str
    origin: str = ""
    """The address or path that it can be read from again."""
    revised_by: str | None = None
    """The present text came from this person, who is not the one who saved the document."""
    outline: Outline = Outline()
    passages: int = 0
    digest: str = ""
    """The hash of the document's text. It is empty while the text is being stored."""
    saved_at: datetime
    changed_at: datetime
    derived_from: SourceIds = ()
    sources: tuple[str, ...] = ()
    series: str = ""
    """All versions of the document share this id. It is empty while there is only one."""
    version: int = 1
    replaced_at: datetime | None = None
    """A later version came at this time. From then on a search finds only this version's `dropped` sentences."""
    dropped: tuple[str, ...] = ()
    """The next version left these sentences out, and the current one still lacks them."""

    @model_validator(mode="before")
    @classmethod
    def _room_from_space(cls, stored: object) -> object:
        """A stored document's space says which room it is in."""
        if isinstance(stored, dict) and "space" in stored:
            return stored | {"room": room_of(stored["space"])}
        return stored
