"""The roots of an erasure: the ids that it starts from, and the words to look for in the records that name them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from memory.erasure.entries import is_by_person
from memory.facts.views import seen_from
from memory.scope import audience
from memory.storage.schema import DOCUMENTS
from memory.storage.store import Document
from memory.text.matching import Keywords
from memory.text.speech import sentences
from memory.types import Dependent, Fact


@dataclass(frozen=True, eq=False)
class Root:
    """A message, fact or record that is being erased, from every space or only from some."""

    ids: tuple[str, ...]
    """The first is the record's id. A fact also has the id of its version, which is last."""
    text: str
    owner: str
    whole: bool = True
    """This is False if part of the root stays. Even a derived record is then erased only if it repeats `text`."""
    reaches: Callable[[str], bool] = field(default=lambda space: True)
    """Tells whether the root is erased from a given space."""
    is_fact: bool = False
    is_requested: bool = False
    """The root is a document, a reminder or the like, whose parts and copies are erased with it."""
    is_document: bool = False

    @cached_property
    def quotations(self) -> Keywords:
        """Returns the phrases that count as quoting the root.

        A message's one-word sentence, such as "thanks", does not.
        """
        phrases = Keywords.of(*sentences(self.text)).phrases
        return Keywords(tuple(phrase for phrase in phrases if self.is_fact or self.is_requested or len(phrase) > 1))


@dataclass(frozen=True)
class ErasedTexts:
    """The texts that one batch of an erasure removes from a person's private chats and from some rooms."""

    person: str
    rooms: tuple[str, ...]
    roots: tuple[Root, ...]

    def are_quoted_in(self, text: str) -> bool:
        return Keywords(tuple(phrase for root in self.roots for phrase in root.quotations.phrases)).occur_in(text)


def entry_root(row: Document, is_erased: Callable[[str], bool] = bool, *, whole: bool = True) -> Root:
    """Returns the root for a log entry, with those of its sentences that `is_erased` accepts.

    Kith's own reply gets no words to look for, since they came from a message that is a root itself.
    """
    text = "\n".join(filter(is_erased, sentences(row["text"]))) if is_by_person(row) else ""
    return Root((row["id"],), text, row["person"], whole)


def named_entry_root(row: Document) -> Root:
    """Like `entry_root`, but the speaker's name is also among the words to look for."""
    root = entry_root(row)
    return Root(root.ids, f"{root.text}\n{row.get('speaker', '')}".strip(), root.owner)


def lost_audience(old: Fact, new: Fact) -> Root:
    """Returns a root for a fact that stays, which reaches only the spaces that no longer see its old words."""
    unchanged = {
        space
        for space, room in zip(audience(new.person, new.rooms), (None, *new.rooms), strict=True)
        if seen_from(new, room).text == seen_from(old, room).text
    }
    return Root(
        (old.id, old.version), every_wording(old), old.person, False, lambda space: space not in unchanged, is_fact=True
    )


def every_wording(fact: Fact) -> str:
    return "\n".join([fact.text, *(claim.text for claim in fact.wordings.values())])


def record_root(record: Dependent, owner: str) -> Root:
    return Root(
        (record.id,), record.text, owner, is_requested=record.requested, is_document=record.kind == DOCUMENTS.name
    )
