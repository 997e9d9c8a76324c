"""The question that Kith asks when some words match several things, or match one only nearly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bot.core.context import UserContext
from bot.core.formatting import listing
from bot.core.payloads import Dismiss, Payload
from bot.core.replies import Choice, Question
from bot.infra.i18n import Markup, escaped, paragraphs
from memory.documents import Saved

_OFFERED = 5


@dataclass(frozen=True)
class Option:
    line: str
    payload: Payload
    derived_from: Sequence[str] = ()  # The ids of the stored things that the line repeats.


def which_one(
    user: UserContext, options: Sequence[Option], heading: Markup | None = None, *, on_reply: Payload | None = None
) -> Question:
    """A single option is answered by yes or no, and several by their numbers."""
    offered, is_one = options[:_OFFERED], len(options) == 1
    lines = listing(user, [escaped(option.line) for option in options], _OFFERED, numbered=not is_one)
    choices = [Choice(user.t("turn.yes") if is_one else str(n), option.payload) for n, option in enumerate(offered, 1)]
    return Question(
        paragraphs(heading or user.t("turn.this_one" if is_one else "turn.which_one"), lines),
        [id for option in offered for id in option.derived_from],
        choices=[*choices, Choice(user.t("turn.cancel"), Dismiss())],
        on_reply=on_reply,
        yes_or_no=is_one,
    )


def which_document(
    user: UserContext,
    documents: Sequence[Saved],
    payload: Callable[[Saved], Payload],
    room_titles: Mapping[str, str] | None = None,
    senders: Mapping[str, str] | None = None,
) -> Question:
    def notes(saved: Saved) -> str:
        sender, room = (senders or {}).get(saved.id), (room_titles or {}).get(saved.room or "")
        return ", ".join(filter(None, [sender, room, user.day(saved.changed_at)]))

    lines = [user.t("memory.noted", text=one.title, notes=notes(one)) for one in documents]
    return which_one(user, [Option(line, payload(one), [one.id]) for line, one in zip(lines, documents, strict=True)])
