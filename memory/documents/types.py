"""A saved document, and the pieces that it comes in."""

from datetime import datetime

from memory.types import Entity, Record, SourceIds


class Part(Record):
    """Text that can be cited by one `place`, such as "page 3"."""

    place: str = ""
    text: str


class Outline(Record):
    summary: str = ""
    topic: tuple[str, ...] = ()
    """Its branch of the topic tree, from the root."""
    points: tuple[Part, ...] = ()
    """Its key sentences, word for word."""
    entities: tuple[Entity, ...] = ()


class Saved(Record):
    """A document. `person` saved it."""

    id: str
    person: str
    title: str
    origin: str = ""
    """The address or path that it can be read from again."""
    outline: Outline = Outline()
    passages: int = 0
    digest: str = ""
    """Of its text. Empty while it is being stored."""
    saved_at: datetime
    changed_at: datetime
    derived_from: SourceIds = ()
    sources: tuple[str, ...] = ()
    series: str = ""
    """What its versions have in common. Empty while there is only one."""
    version: int = 1
    replaced_at: datetime | None = None
    """When a later version came. From then on a search finds only what it has `dropped`."""
    dropped: tuple[str, ...] = ()
    """Its sentences that the next version left out, and that the current one still lacks."""
