"""Finds the ended facts that a message may take for granted, and what holds in their place.

It sees only a place's visible facts. So a fact that was closed in private has no successor in a room.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memory.encoder import Vectors
from memory.search.fast import as_item
from memory.search.visible_facts import VisibleFact, embeddings
from memory.text.areas import areas
from memory.text.normalization import plain
from memory.text.terms import index_terms, is_unspaced, query_terms
from memory.types import LIVE, Ending, Entry, Item

_MOST_ENDINGS, _MOST_SUCCESSORS = 3, 2
_COMPARED_BY_WORDS = 100  # Older endings are compared only by meaning, and a search still finds their words.
_COMPARED_CHARACTERS = 4000
_OLD_WORDS, _SAME_AREA = 0.35, 0.25  # These are added to the cosine.
_BEST_IS_CLOSE, _CLOSE = 0.22, 0.4
_SHORT_WORD = 3


class _Ended(NamedTuple):
    old: VisibleFact
    successors: Sequence[VisibleFact]

    @property
    def at(self) -> datetime:
        """An overridden fact is stored without an end."""
        starts = [fact.listing.at for fact in self.successors]
        return self.old.listing.until or min(starts, default=self.old.listing.at)

    def as_ending(self, *, is_relevant: bool) -> Ending:
        old, *now = (as_item(each.listing, each.status, relevant=is_relevant) for each in (self.old, *self.successors))
        return Ending(old=old, now=tuple(now))


def assumed_endings(
    facts: Sequence[VisibleFact], text: str, vectors: Sequence[Vectors], hits: Sequence[Item], window: Sequence[Entry]
) -> list[Ending]:
    """Returns the endings that are close to the message, or whose old fact a hit or the window states."""
    ended = _ended_among(facts)
    if not ended:
        return []
    scored = sorted(zip(ended, _closeness(ended, text, vectors), strict=True), key=lambda pair: -pair[1])
    found, in_window = {hit.id for hit in hits if hit.status not in LIVE}, {entry.id for entry in window}

    def is_stated(each: _Ended) -> bool:
        old = each.old.listing
        if not found.isdisjoint((old.id, *old.entries)):
            return True
        is_explained = any(not in_window.isdisjoint(fact.listing.entries) for fact in each.successors)
        return not in_window.isdisjoint(old.entries) and not is_explained

    chosen = dict[str, Ending]()
    for rank, (each, score) in enumerate(scored):
        has_room = len(chosen) < _MOST_ENDINGS and each.old.listing.id not in chosen
        if has_room and (score >= (_CLOSE if rank else _BEST_IS_CLOSE) or is_stated(each)):
            chosen[each.old.listing.id] = _differing_version(each, ended).as_ending(is_relevant=score >= _CLOSE)
    return list(chosen.values())


def with_current_first(hits: Sequence[Item], facts: Sequence[VisibleFact]) -> list[Item]:
    """Moves a hit that holds now ahead of those that state what it replaced, and marks the messages among those."""
    ended = _ended_among(facts)
    ordered = dict[tuple[str, str], Item]()
    for hit in hits:
        is_old_fact = hit.kind == "fact" and hit.status not in LIVE
        stated = [
            each
            for each in ended
            if hit.id in each.old.listing.entries or (is_old_fact and hit.id == each.old.listing.id)
            if not any(hit.id in fact.listing.entries for fact in each.successors)
        ]
        now = {(fact.listing.id, fact.listing.text) for each in stated for fact in each.successors}
        ahead = [other for other in hits if (other.id, other.text) in now and other.relevant >= hit.relevant]
        marked = hit.model_copy(update={"is_doubtful": True}) if stated and not is_old_fact else hit
        for item in (*ahead, marked):
            ordered.setdefault((item.id, item.text), item)
    return list(ordered.values())


def _ended_among(facts: Sequence[VisibleFact]) -> list[_Ended]:
    """Returns the facts that have ended, each with its successors, the latest first."""
    closed = [fact for fact in facts if fact.has_ended and not _was_never_true(fact)]
    if not closed:
        return []
    holding = defaultdict[object, list[VisibleFact]](list)
    for fact in (fact for fact in facts if fact.status in (*LIVE, "archived")):
        new = fact.listing
        traits = [(new.person, trait) for trait in (plain(new.text), new.at, new.topic)]
        for key in {new.id, *new.replaces, *new.retracts, *traits}:
            holding[key].append(fact)

    def successors(fact: VisibleFact) -> list[VisibleFact]:
        """A fact that ends several others is the next version of only one. The rest find it by its time or topic."""
        old = fact.listing
        keys: list[object] = [(old.person, plain(old.text)), old.key, old.id, *old.restates]
        keys += [(old.person, old.until)] if fact.status == "replaced" else []
        keys += [(old.person, old.topic)] if old.topic else []
        return next((holding[key] for key in keys if key in holding), [])[-_MOST_SUCCESSORS:]

    ended = (_Ended(fact, successors(fact)) for fact in closed)
    return sorted((each for each in ended if not _still_holds(each)), key=lambda each: each.at, reverse=True)


def _was_never_true(fact: VisibleFact) -> bool:
    """An undone statement, or the rejected side of a question, ends at the moment when it starts."""
    listing = fact.listing
    return fact.status == "retracted" and listing.until == listing.at <= (listing.learned_at or listing.at)


def _still_holds(ended: _Ended) -> bool:
    """A version is also closed when a detail is added to it, and the new one then has all its sources."""
    old = ended.old.listing
    return any(
        plain(new.text) == plain(old.text)
        or (new.id == old.id and bool(old.entries) and {*old.entries} < {*new.entries})
        for new in (fact.listing for fact in ended.successors)
    )


def _differing_version(found: _Ended, ended: Sequence[_Ended]) -> _Ended:
    """After a change back, the first version reads like the current one. The version between them says what ended."""
    versions = (each for each in (found, *ended) if each.old.listing.id == found.old.listing.id)
    now = {term for each in found.successors for term in index_terms(each.listing.text[:_COMPARED_CHARACTERS])}
    differing = (each for each in versions if {*index_terms(each.old.listing.text[:_COMPARED_CHARACTERS])} - now)
    return next(differing, found)


def _closeness(ended: Sequence[_Ended], text: str, vectors: Sequence[Vectors]) -> list[float]:
    """Scores how close each ending is to a message, by meaning, by its old words and by its side of life."""
    scores = np.zeros(len(ended))
    if vectors:
        # "Got rid of the car" may say more about the topic than "Drives a Golf" does.
        sides = [each.old for each in ended], [(each.old, *each.successors)[-1] for each in ended]
        scores += np.max([embeddings(side, len(vector)) @ vector for side in sides for vector in vectors], axis=0)
    said, topics = set(index_terms(text[:_COMPARED_CHARACTERS])), areas(text[:_COMPARED_CHARACTERS])
    for place, each in enumerate(ended[:_COMPARED_BY_WORDS]):
        scores[place] += _OLD_WORDS * (not said.isdisjoint(_old_words(each)))
        scores[place] += _SAME_AREA * bool(areas(each.old.listing.text, topics))
    return list(map(float, scores))


def _old_words(ended: _Ended) -> set[str]:
    """Returns the terms of the old fact that neither its subject nor its successors have.

    Short words are left out, since most languages' articles are on no list of stop words.
    """
    old = ended.old.listing
    still_true = set(index_terms(" ".join([old.subject, *(each.listing.text for each in ended.successors)])))
    words = (forms for forms in query_terms(old.text[:_COMPARED_CHARACTERS]) if still_true.isdisjoint(forms))
    return {form for forms in words for form in forms if len(form) > _SHORT_WORD or form.isdigit() or is_unspaced(form)}
