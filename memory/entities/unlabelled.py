"""Finds the people and pets whom a fact names although no model has listed them. It is pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memory.entities.spelling import name_key
from memory.search.store import SearchDocument
from memory.text.terms import terms
from memory.types import BEINGS, TRACKED, Entity


def is_unlabelled(fact: SearchDocument) -> bool:
    return fact.is_personal and not (fact.topic or fact.fact_kind in TRACKED)


def with_known_names(facts: Sequence[SearchDocument], listed: Mapping[str, list[Entity]]) -> dict[str, list[Entity]]:
    """Returns each version's mentions. An unlabelled fact gains those of the names that other facts have listed."""
    beings = (each for entities in listed.values() for each in entities if each.kind.lower() in BEINGS)
    names = {name_key(name): name for each in beings for name in each.names}
    by_first_term = defaultdict[str, list[tuple[str, set[str]]]](list)
    for name in names.values():
        if its_terms := terms(name):
            by_first_term[its_terms[0]].append((name, set(its_terms)))
    found = dict(listed)
    for fact in filter(is_unlabelled, facts) if names else ():
        said, own = set(terms(fact.text)), {name_key(name) for each in listed[fact.key] for name in each.names}
        named = [name for term in sorted(said) for name, needed in by_first_term.get(term, ()) if needed <= said]
        found[fact.key] = [*listed[fact.key], *(Entity(name=name) for name in named if name_key(name) not in own)]
    return found
