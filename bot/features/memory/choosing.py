"""Which fact a command's words mean. Only an exact match is acted on without a question."""

from collections.abc import Callable, Sequence

from bot.core import Choice, Dismiss, Payload, Turn, fact_line, listing
from bot.infra.i18n import paragraphs
from memory import Fact
from memory.text.matching import Keywords
from memory.text.normalization import plain

_OFFERED = 5


def exactly_named(words: str, facts: Sequence[Fact]) -> Fact | None:
    """The fact that says just these words, or else the only one that has them all."""
    same = [fact for fact in facts if plain(fact.text) == plain(words)]
    named = same or [fact for fact in facts if Keywords.of(words).occur_in(fact.text)]
    return named[0] if len(named) == 1 else None


def ask_which_fact(turn: Turn, facts: Sequence[Fact], payload: Callable[[Fact], Payload]) -> None:
    offered = facts[:_OFFERED]
    lines = listing(turn, [fact_line(turn, fact) for fact in facts], _OFFERED, numbered=True)
    turn.ask(
        paragraphs(turn.t("memory.is_it_this"), lines),
        *(Choice(str(number), payload(fact)) for number, fact in enumerate(offered, 1)),
        Choice(turn.t("turn.cancel"), Dismiss()),
        quotes=[fact.id for fact in offered],
    )
