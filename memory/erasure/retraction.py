"""What is left of a fact when some of the messages behind it are deleted, edited or expire. Pure functions."""

from collections.abc import Mapping, Sequence

from memory.facts.views import changed, claim_of
from memory.text.matching import Keywords, Phrase
from memory.text.speech import sentences
from memory.text.terms import terms
from memory.types import Claim, Fact, Source


def without_messages(
    fact: Fact, removed: Mapping[str, str], staying: Mapping[str, str], edit: Source | None
) -> Fact | None:
    """Returns the fact as it is without the `removed` messages, or None if no message supports it any more.

    Both mappings give messages' texts by entry id. `edit` is the entry that replaces an edited message. Each room
    keeps only the words that are still said there, so a room that heard only a deleted message loses the fact.
    """
    sources = [source for source in fact.sources if source.entry not in removed]
    if edit and edit not in sources and not _lost_words(_wording_in(fact, edit.room), removed, [staying[edit.entry]]):
        sources.append(edit)
    if not sources:
        return None

    def still_supported(claim: Claim, room: str | None) -> Claim:
        texts = [staying.get(source.entry, "") for source in sources if room in (None, source.room)]
        return _reworded(claim, texts) if _lost_words(claim, removed, texts) else claim

    full_claim, source_rooms = still_supported(claim_of(fact), None), {source.room for source in sources}
    unchanged = full_claim.text == fact.text
    # The owner shared the old wording, and not a new one.
    shared = tuple(room for room in fact.shared_with if unchanged)
    retracted_in = {source.room for source in fact.sources if source.entry in removed}
    rooms = tuple(
        room
        for room in fact.rooms
        if room in shared or room in source_rooms or (unchanged and room not in retracted_in)
    )
    old_wordings = {room: _wording_in(fact, room) for room in rooms}
    wordings = {
        room: still_supported(claim, room) if room in source_rooms - {*shared} else claim
        for room, claim in old_wordings.items()
    }
    return changed(
        fact,
        **dict(full_claim),
        event_at=fact.event_at if unchanged else None,
        sources=tuple(sources),
        rooms=rooms,
        shared_with=shared,
        wordings={room: claim for room, claim in wordings.items() if claim.text != full_claim.text},
    )


def _wording_in(fact: Fact, room: str | None) -> Claim:
    return fact.wordings.get(room or "") or claim_of(fact)


def _lost_words(claim: Claim, removed: Mapping[str, str], staying: Sequence[str]) -> set[Phrase]:
    """Returns the words of a claim that occur in the removed messages and in none that stay."""
    removed_words = Keywords.of(claim.text).word_by_word().found_in("\n".join(removed.values()))
    return set(removed_words.phrases) - set(removed_words.found_in("\n".join(staying)).phrases)


def _reworded(claim: Claim, texts: Sequence[str]) -> Claim:
    """Returns the claim with the closest remaining sentence as its text, and without a model's labels."""
    wanted = set(terms(claim.text))
    remaining = [sentence for text in texts for sentence in sentences(text)]
    nearest = max(remaining, key=lambda sentence: len(wanted & set(terms(sentence))), default="")
    no_labels: dict[str, object] = {"value": "", "entities": (), "details": {}, "calendar_event": None}
    return claim.model_copy(update={"text": nearest[:1000], **no_labels})
