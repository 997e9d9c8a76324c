"""Adds a citation to a reply that repeats a passage, if the model left it out."""

from collections.abc import Sequence

from bot.core import Turn
from bot.core.plugin import ReplyDraft
from bot.infra.i18n import Markup, escaped, paragraphs
from memory.documents.splitting import cited
from memory.text.normalization import plain
from memory.text.speech import sentences
from memory.text.terms import terms

_FEWEST_NEW_TERMS = 2  # A number counts twice.


async def add_citation(turn: Turn, draft: ReplyDraft) -> str:
    reply, asked = draft.text, set(terms(turn.text))
    passages = [cited(item.text) for item in draft.recalled if item.kind == "passage" and item.relevant]
    if not passages or any(plain(source) in plain(reply) for source, _ in passages):
        return reply
    said = [set(terms(item.text)) for item in draft.recalled if item.kind in ("fact", "message")]
    claims = [set(terms(sentence)) for sentence in sentences(reply)]

    def support(passage: tuple[str, str]) -> int:
        held = set(terms(" ".join(passage)))
        repeated = {term for claim in claims if _rests_on(claim, held, asked, said) for term in claim & held}
        return sum(2 if term[0].isdigit() else 1 for term in repeated - asked)

    best = max(passages, key=support)
    if support(best) < _FEWEST_NEW_TERMS:
        return reply
    return paragraphs(Markup(reply), turn.t("documents.source", source=escaped(best[0])))


def _rests_on(claim: set[str], passage: set[str], asked: set[str], said: Sequence[set[str]]) -> bool:
    """A day or a number in common is not enough: the passage must be about what the sentence is about.

    That is what it shares with the question, or else most of its words. What people said must not explain it better.
    """
    words = {term for term in claim if not term[0].isdigit()}
    subject = words & asked
    is_about_it = 2 * len(subject & passage) >= len(subject) if subject else 2 * len(words & passage) > len(words)
    is_mostly_held = 2 * len(claim & passage) >= len(claim)
    return (
        is_about_it
        and is_mostly_held
        and all(len((claim - asked) & other) <= len((claim - asked) & passage) for other in said)
    )
