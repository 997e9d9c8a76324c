"""What an erasure starts from: ids to follow, and the words to look for in whatever was shown them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from memory.erasure.entries import is_theirs
from memory.facts.views import seen_from
from memory.scope import audience
from memory.storage.schema import DOCUMENTS
from memory.storage.store import Document
from memory.text.matching import Keywords
from memory.text.speech import sentences
from memory.types import Dependent, Fact


@dataclass(frozen=True, eq=False)
class Root:
    """Something that is being erased, from every audience or from some."""

    ids: tuple[str, ...]
    text: str
    owner: str
    whole: bool = True  # False if some of it stays, so that even a record built from it goes only if it repeats `text`
    reaches: Callable[[str], bool] = field(default=lambda space: True)
    is_fact: bool = False
    is_requested: bool = False  # a document, a reminder or the like, whose own parts and copies go with it
    too_long: bool = False  # to be compared, as a whole document is, so whatever looked it up counts as a repeat

    @cached_property
    def quotations(self) -> Keywords:
        """A text that holds one of these quotes it. One word of a message, such as "thanks", is no quotation."""
        each = Keywords.of(*sentences(self.text)).each
        return Keywords(tuple(phrase for phrase in each if self.is_fact or self.is_requested or len(phrase) > 1))


@dataclass(frozen=True)
class ErasedTexts:
    """What one batch of an erasure takes from a person's private chats and from some rooms."""

    person: str
    rooms: tuple[str, ...]
    roots: tuple[Root, ...]

    def are_quoted_in(self, text: str) -> bool:
        return Keywords(tuple(phrase for root in self.roots for phrase in root.quotations.each)).occur_in(text)


def entry_root(row: Document, is_erased: Callable[[str], bool] = bool, *, whole: bool = True) -> Root:
    """A reply goes with the message that it repeats, so it has no words of its own to look for."""
    text = "\n".join(filter(is_erased, sentences(row["text"]))) if is_theirs(row) else ""
    return Root((row["id"],), text, row["person"], whole)


def named_entry_root(row: Document) -> Root:
    root = entry_root(row)
    return Root(root.ids, f"{root.text}\n{row.get('speaker', '')}".strip(), root.owner)


def lost_audience(old: Fact, new: Fact) -> Root:
    """A fact that stays, as a root for the audiences that no longer see these words."""
    keeps = {
        space
        for space, room in zip(audience(new.person, new.rooms), (None, *new.rooms), strict=True)
        if seen_from(new, room).text == seen_from(old, room).text
    }
    return Root(
        (old.id, old.version), every_wording(old), old.person, False, lambda space: space not in keeps, is_fact=True
    )


def every_wording(fact: Fact) -> str:
    return "\n".join([fact.text, *(claim.text for claim in fact.wordings.values())])


def record_root(record: Dependent, owner: str) -> Root:
    return Root((record.id,), record.text, owner, is_requested=record.requested, too_long=record.kind == DOCUMENTS.name)
