"""What is left of a fact when some of the messages behind it are deleted, edited or expire. Pure functions."""

from collections.abc import Mapping, Sequence

from memory.facts.views import changed, claim_of
from memory.text.matching import Keywords, Phrase
from memory.text.speech import sentences
from memory.text.terms import terms
from memory.types import Claim, Fact, Source


def without_messages(
    fact: Fact, gone: Mapping[str, str], staying: Mapping[str, str], edit: Source | None
) -> Fact | None:
    """None if nothing supports it now. The mappings give messages' texts by id; `edit` is the new wording, if any.

    Each audience keeps only the words that it is still told, so a room that heard only a deleted message loses it.
    """
    sources = [source for source in fact.sources if source.entry not in gone]
    if edit and edit not in sources and not _lost_words(_heard_in(fact, edit.room), gone, [staying[edit.entry]]):
        sources.append(edit)
    if not sources:
        return None

    def told(claim: Claim, room: str | None) -> Claim:
        texts = [staying.get(source.entry, "") for source in sources if room in (None, source.room)]
        return _reworded(claim, texts) if _lost_words(claim, gone, texts) else claim

    whole, said_in = told(claim_of(fact), None), {source.room for source in sources}
    unchanged = whole.text == fact.text
    shared = tuple(room for room in fact.shared_with if unchanged)  # what was shared was the old wording
    took_back = {source.room for source in fact.sources if source.entry in gone}
    rooms = tuple(
        room for room in fact.rooms if room in shared or room in said_in or (unchanged and room not in took_back)
    )
    heard = {room: _heard_in(fact, room) for room in rooms}
    wordings = {room: told(claim, room) if room in said_in - {*shared} else claim for room, claim in heard.items()}
    return changed(
        fact,
        **dict(whole),
        event_at=fact.event_at if unchanged else None,
        sources=tuple(sources),
        rooms=rooms,
        shared_with=shared,
        wordings={room: claim for room, claim in wordings.items() if claim.text != whole.text},
    )


def _heard_in(fact: Fact, room: str | None) -> Claim:
    return fact.wordings.get(room or "") or claim_of(fact)


def _lost_words(claim: Claim, gone: Mapping[str, str], staying: Sequence[str]) -> set[Phrase]:
    """The words of a claim that were said only in the messages that are gone."""
    said_in_gone = Keywords.of(claim.text).word_by_word().found_in("\n".join(gone.values()))
    return set(said_in_gone.each) - set(said_in_gone.found_in("\n".join(staying)).each)


def _reworded(claim: Claim, texts: Sequence[str]) -> Claim:
    """The remaining sentence that is nearest to the claim, without the details that a model drew from the other."""
    wanted = set(terms(claim.text))
    remaining = [sentence for text in texts for sentence in sentences(text)]
    nearest = max(remaining, key=lambda sentence: len(wanted & set(terms(sentence))), default="")
    return claim.model_copy(update={"text": nearest[:1000], "value": "", "entities": (), "details": {}})
