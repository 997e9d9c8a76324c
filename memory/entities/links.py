"""A person's word that two names are one entity, or are not. It is stored as a fact, so that it can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.entities.grouping import is_one_name_twice
from memory.entities.spelling import name_key, role_key
from memory.facts.reader import Passage, Statement, Verdict
from memory.types import Claim, Entity, Entry, Fact, Link


@dataclass(frozen=True)
class LinkReader:
    """Takes a model's place while a link is stored. The new link replaces an opposite one between the same two."""

    one: Entity
    other: Entity
    link: Link

    async def extract(self, passage: Passage) -> Sequence[Statement]:
        [entry] = passage.messages
        name = self.one.name or self.one.role
        subject = "Self" if name == "self" else name  # A link must not pass for its speaker's word about themselves.
        fields = {"subject": subject, "entities": (self.one, self.other), "link": self.link}
        return [Statement(text=entry.text, quote=entry.text, kind="identity", communal=True, is_routine=True, **fields)]

    async def judge(self, new: Fact, quote: str, candidates: Sequence[Fact]) -> Sequence[Verdict]:
        return [
            Verdict(candidate=position, relation="same" if old.link == new.link else "replaces")
            for position, old in enumerate(candidates)
            if old.link and _sides(old) == _sides(new)
            if old.person == new.person or not is_one_name_twice(new.entities)
        ]

    async def summarise(self, entries: Sequence[Entry]) -> None:
        return None


def _sides(claim: Claim) -> set[tuple[str, frozenset[str]]]:
    has_namesakes = len({name_key(each.name) for each in claim.entities}) == 1
    return {(name_key(each.name), role_key(each.role) if has_namesakes else frozenset()) for each in claim.entities}
