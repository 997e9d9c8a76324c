"""Works out profiles: the tastes, constraints and standing instructions of the people whom a request concerns.

Nothing is stored. A profile is a choice among a place's visible facts, so it follows each change and each erasure.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memory.encoder import Vectors
from memory.entities.known import KnownEntities, KnownEntity
from memory.scope import Scope
from memory.search.standing import StandingModel
from memory.search.store import SearchDocument
from memory.search.visible_facts import VisibleFact, embeddings
from memory.text.relevant_part import relevant_part
from memory.types import BEINGS, LIVE, Entry, Item, Profile

_LINE_CHARACTERS, _LINE_OVERHEAD, _HEADING = 200, 4, 110
_LABEL_SCORES = {"style": 1.0, "preference": 0.4}
# These are added to a fact's score, by whom it is about.
_NAMED, _ASKER, _NAMED_BEFORE, _TALKING, _ASKERS_CIRCLE = 0.5, 0.0, 0.0, -0.15, -0.15
_STANDING = 0.5  # A fact with no label joins a profile from this score. The search finds it either way.
_LINES_BEFORE = 4  # "What could I give her?" is about someone whom these lines name.
_QUERY_CHARACTERS = 2000


class Candidate(NamedTuple):
    fact: VisibleFact
    weight: float
    """This says how much the request concerns the fact's subject."""


def candidates(
    scope: Scope, text: str, window: Sequence[Entry], facts: Sequence[VisibleFact], known: KnownEntities
) -> list[Candidate]:
    """Returns the facts about the asker, their circle, the room, whoever is named, and whoever is talking."""
    talk = [entry for entry in window if entry.role == "person"]
    by_person = {entry.person: _TALKING for entry in talk} | {scope.person: _ASKER}
    by_version: dict[str, float] = {}

    def concern(entities: Sequence[KnownEntity], weight: float) -> None:
        for entity in (each for each in entities if each.speakers or each.kind in (*BEINGS, "")):
            by_version.update(dict.fromkeys(entity.facts, weight))
            by_person.update(dict.fromkeys(entity.speakers - {scope.person}, weight))

    concern([entity for entity in known.all if scope.person in entity.speakers], _ASKER)
    for entry in talk[-_LINES_BEFORE:]:
        concern(known.mentioned_in(entry.text[:_QUERY_CHARACTERS], entry.person), _NAMED_BEFORE)
    concern(known.mentioned_in(text[:_QUERY_CHARACTERS], scope.person), _NAMED)

    def weight_of(fact: VisibleFact) -> float | None:
        listing = fact.listing
        weights = [by_version.get(listing.key)]
        if listing.is_personal:
            weights.append(by_person.get(listing.person or ""))
        elif listing.person == scope.person or (listing.communal and listing.room == scope.room):
            weights.append(_ASKERS_CIRCLE)
        return max((each for each in weights if each is not None), default=None)

    def may_apply(listing: SearchDocument) -> bool:
        """Neither a member's claim nor how one person wants Kith to write may shape its replies to another."""
        is_rooms_rule = listing.communal and listing.room == scope.room
        is_personal_wish = listing.fact_kind == "style" and not is_rooms_rule
        return listing.person == scope.person or not (listing.is_claim or is_personal_wish)

    lasting = (fact for fact in facts if _is_lasting(fact) and may_apply(fact.listing))
    return [Candidate(fact, weight) for fact in lasting if (weight := weight_of(fact)) is not None]


def _is_lasting(fact: VisibleFact) -> bool:
    """Outside text is left to the search, since in every prompt it would make every change need approval."""
    listing = fact.listing
    is_dated = listing.event_at is not None or listing.fact_kind in ("event", "commitment", "decision")
    return fact.status in LIVE and not (is_dated or listing.untrusted or listing.link)


def for_request(
    found: Sequence[Candidate], model: StandingModel | None, vectors: Sequence[Vectors], text: str, characters: int
) -> tuple[list[Profile], bool]:
    """Returns the facts that bear most on a request, within `characters`, and whether a labelled one did not fit.

    `vectors` are those of the request's start and end.
    """
    facts = [each.fact for each in found]
    standing = _standing(facts, model)
    scores = standing + [each.weight for each in found]
    if model and vectors:
        stacked = embeddings(facts, len(model.direction))
        scores += np.max([model.bearing(stacked, vector) for vector in vectors], axis=0)
    # Of equal scores, which there are while the embedder is unavailable, the newest fact comes first.
    ranked = sorted(range(len(facts)), key=lambda place: (scores[place], facts[place].listing.at), reverse=True)
    profiles, has_more = dict[tuple[str | None, str | None], Profile](), False
    for fact in (facts[place] for place in ranked if standing[place] >= _STANDING or _is_labelled(facts[place])):
        listing = fact.listing
        key = (listing.person, listing.room)
        heading = 0 if key in profiles else len(listing.speaker) + 2 * _LINE_OVERHEAD
        if (cost := heading + min(len(listing.text), _LINE_CHARACTERS) + _LINE_OVERHEAD) <= characters:
            characters -= cost
            line = relevant_part(listing.text, text, _LINE_CHARACTERS)
            profiles[key] = (*profiles.get(key, ()), fact.item.model_copy(update={"text": line}))
        else:
            has_more |= _is_labelled(fact)
    return list(profiles.values()), has_more


def characters_of(profiles: Sequence[Profile]) -> int:
    """Returns about how much of a prompt they take."""
    return sum(len(item.text) + _LINE_OVERHEAD for each in profiles for item in each) + _HEADING * bool(profiles)


def standing_among(facts: Sequence[VisibleFact], model: StandingModel | None) -> list[Item]:
    """Returns those of the facts that are tastes, constraints or instructions, the most binding first."""
    facts = [fact for fact in facts if _is_lasting(fact)]
    ranked = sorted(zip(_standing(facts, model).tolist(), facts, strict=True), key=lambda pair: -pair[0])
    return [fact.item for score, fact in ranked if score >= _STANDING or _is_labelled(fact) or fact.listing.is_safety]


def _is_labelled(fact: VisibleFact) -> bool:
    """Whether the model that learned the fact called it a taste, a constraint or an instruction."""
    return fact.listing.fact_kind in _LABEL_SCORES


def _standing(facts: Sequence[VisibleFact], model: StandingModel | None) -> Vectors:
    labels = np.array([_LABEL_SCORES.get(fact.listing.fact_kind, 0) for fact in facts], np.float32)
    return labels + model.standing(embeddings(facts, len(model.direction))) if model else labels
