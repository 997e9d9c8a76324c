"""The question that Kith asks when some words match several things, or match one only nearly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.core.formatting import listing
from bot.core.payloads import Dismiss, Payload
from bot.core.replies import Choice, Question
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.infra.i18n import Markup, escaped, paragraphs
from memory.documents import Saved

_OFFERED = 5


@dataclass(frozen=True)
class Option:
    line: str
    payload: Payload
    quotes: Sequence[str] = ()  # the ids of what the line quotes


def ask_to_choose(
    turn: Turn, options: Sequence[Option], heading: Markup | None = None, *, on_reply: Payload | None = None
) -> Markup:
    """Returns the question. A single option is answered by yes or no, and several by their numbers."""
    offered, is_one = options[:_OFFERED], len(options) == 1
    lines = listing(turn, [escaped(option.line) for option in options], _OFFERED, numbered=not is_one)
    question = paragraphs(heading or turn.t("turn.this_one" if is_one else "turn.which_one"), lines)
    say(
        turn,
        Question(
            question,
            [id for option in offered for id in option.quotes],
            choices=[
                *(
                    Choice(turn.t("turn.yes") if is_one else str(n), option.payload)
                    for n, option in enumerate(offered, 1)
                ),
                Choice(turn.t("turn.cancel"), Dismiss()),
            ],
            on_reply=on_reply,
            yes_or_no=is_one,
        ),
    )
    return question


def ask_which_document(turn: Turn, documents: Sequence[Saved], payload: Callable[[Saved], Payload]) -> None:
    lines = [turn.t("memory.noted", text=one.title, notes=turn.day(one.changed_at)) for one in documents]
    ask_to_choose(turn, [Option(line, payload(one), [one.id]) for line, one in zip(lines, documents, strict=True)])
