"""Tells which mentions are of one entity. Pure functions."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from rapidfuzz import fuzz

from memory.encoder import Vectors
from memory.text.normalization import fold, unaccented
from memory.text.terms import has_chinese, terms
from memory.types import Entity, Fact, Record

_MISSPELT = 88
_SAME_MEANING = 0.9
_SAME_ROLE = 0.75
_PERSONAL = ("person", "pet")


class Node(Record):
    name: str
    kind: str = ""
    role: str = ""
    aliases: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    """Every version of a fact that mentions the entity, oldest first."""


@dataclass
class _Cluster:
    owner: str
    kind: str
    role: str
    names: list[str] = field(default_factory=list)
    facts: dict[str, Fact] = field(default_factory=dict)


def labels_to_embed(facts: Sequence[Fact]) -> list[str]:
    """Returns the roles, and also the names if some are Chinese and some are not."""
    entities = [entity for fact in facts for entity in fact.entities]
    names = {entity.name for entity in entities}
    return list(
        {entity.role for entity in entities if entity.role} | (names if len({*map(has_chinese, names)}) > 1 else set())
    )


def resolve(facts: Sequence[Fact], meanings: Mapping[str, Vectors]) -> list[Node]:
    """Gather the mentions in some facts, oldest first, into entities."""
    clusters: list[_Cluster] = []
    by_name: dict[str, list[_Cluster]] = defaultdict(list)
    mentions = [(fact, entity) for fact in facts for entity in fact.entities if entity.name.strip()]
    places = {entity.name for _, entity in mentions if entity.kind == "place"}
    aliases = _aliases(sorted({entity.name for _, entity in mentions}), places, meanings)
    # Those with a role go first, so that a bare "Sam" knows how many Sams there are.
    for fact, entity in sorted(mentions, key=lambda mention: not mention[1].role):
        near = {id(c): c for name in sorted(aliases[entity.name]) for c in by_name[name]}.values()
        fitting = [cluster for cluster in near if _fits(cluster, fact.person, entity, meanings)]
        if len(fitting) > 1:
            fitting = [c for c in fitting if entity.name in c.names and c.role == entity.role]
        if not fitting:
            clusters.append(_Cluster(fact.person, entity.kind, entity.role))
        cluster = fitting[0] if fitting else clusters[-1]
        cluster.kind = cluster.kind or entity.kind
        cluster.facts[fact.version] = fact
        if entity.name not in cluster.names:
            cluster.names.append(entity.name)
            by_name[entity.name].append(cluster)
    return [
        Node(
            name=(name := max(cluster.names, key=len)),
            kind=cluster.kind,
            role=cluster.role,
            aliases=tuple(alias for alias in cluster.names if alias != name),
            facts=tuple(sorted(cluster.facts.values(), key=lambda fact: fact.valid_from)),
        )
        for cluster in clusters
    ]


def nodes_named(nodes: Sequence[Node], text: str) -> list[Node]:
    """Returns the nodes that a text names, exact names before near spellings. A role picks among namesakes."""
    text_terms = set(terms(text))

    def occurs(label: str) -> bool:
        parts = set(terms(label))
        return bool(parts) and (parts <= text_terms or text_terms <= parts)

    by_name = [node for node in nodes if text_terms and any(map(occurs, (node.name, *node.aliases)))]
    by_name += [
        node
        for node in nodes
        if any(fuzz.ratio(fold(label), fold(text)) >= _MISSPELT for label in (node.name, *node.aliases))
        and node not in by_name
    ]
    by_role = [node for node in nodes if text_terms and node.role and set(terms(node.role)) <= text_terms]
    ambiguous = {node.name for node in by_name if node in by_role}
    return [node for node in by_name if node in by_role or node.name not in ambiguous] or by_role


def _aliases(names: Sequence[str], places: Collection[str], meanings: Mapping[str, Vectors]) -> dict[str, set[str]]:
    """Maps each name to those that may be the same: typed without accents, shortened, or in the other script."""
    folded = [unaccented(fold(name)) for name in names]
    spelled: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(folded):
        spelled[name].append(position)
    pairs = [pair for same in spelled.values() for pair in combinations(same, 2)]
    whole = {name: position for position, name in enumerate(folded)}
    for position, name in enumerate(folded):
        if (first := whole.get(name.partition(" ")[0])) is not None and names[position] not in places:
            pairs.append((position, first))
    # Embeddings tell that 北京 is Beijing, but within one script they would join Anna to Hannah.
    known = [position for position, name in enumerate(names) if name in meanings]
    chinese, other = (
        [position for position in known if has_chinese(names[position]) is script] for script in (True, False)
    )
    if chinese and other:
        cosines = np.stack([meanings[names[a]] for a in chinese]) @ np.stack([meanings[names[b]] for b in other]).T
        pairs += [(chinese[a], other[b]) for a, b in np.argwhere(cosines >= _SAME_MEANING).tolist()]
    aliases = {name: {name} for name in names}
    for a, b in pairs:
        aliases[names[a]].add(names[b])
        aliases[names[b]].add(names[a])
    return aliases


def _fits(cluster: _Cluster, owner: str, entity: Entity, meanings: Mapping[str, Vectors]) -> bool:
    if entity.kind and cluster.kind and (entity.kind in _PERSONAL) != (cluster.kind in _PERSONAL):
        return False
    full_names = {unaccented(fold(name)) for name in (*cluster.names, entity.name) if " " in name}
    if entity.kind in _PERSONAL and " " in entity.name and len(full_names) > 1:
        return False
    if entity.kind not in (*_PERSONAL, "") or not (entity.role and cluster.role):
        return True
    same_role = entity.role == cluster.role or _cosine(entity.role, cluster.role, meanings) >= _SAME_ROLE
    return same_role and owner == cluster.owner


def _cosine(one: str, other: str, meanings: Mapping[str, Vectors]) -> float:
    return float(meanings[one] @ meanings[other]) if one in meanings and other in meanings else 0
