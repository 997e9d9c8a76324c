"""Adds a citation to a reply that repeats a passage, if the model left it out."""

from bot.core import Turn
from bot.core.plugin import ReplyDraft
from bot.infra.i18n import Markup, escaped, paragraphs
from memory.documents.splitting import cited
from memory.text.normalization import plain
from memory.text.terms import terms

_FEWEST_SHARED_TERMS = 2


async def add_citation(turn: Turn, draft: ReplyDraft) -> str:
    reply = draft.text
    new_terms = set(terms(reply)) - set(terms(turn.text))
    passages = [cited(item.text) for item in draft.recalled if item.kind == "passage" and item.relevant]

    def shared_terms(passage: tuple[str, str]) -> int:
        return sum(2 if term[0].isdigit() else 1 for term in new_terms & set(terms(passage[1])))

    best = max(passages, key=shared_terms, default=None)
    is_cited = any(plain(source) in plain(reply) for source, _ in passages)
    if is_cited or best is None or shared_terms(best) < _FEWEST_SHARED_TERMS:
        return reply
    return paragraphs(Markup(reply), turn.t("documents.source", source=escaped(best[0])))
