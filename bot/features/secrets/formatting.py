"""Sealed values, worded for a person."""

from collections.abc import Sequence

from bot.core import Reply, Turn, UserContext, say
from bot.core.formatting import listing
from bot.core.replies import Delivery
from bot.core.turn_log import log_own_entry
from bot.features.secrets.matching import identity
from bot.features.secrets.models import SealedValue
from bot.features.secrets.service import Sealing
from bot.infra.i18n import Markup, paragraphs

_SHOWN = 5
_LISTED = 40


def confirm_sealing(turn: Turn, sealing: Sealing, heading: Markup | None = None) -> None:
    audience = turn.t("secrets.sealed_for_room" if sealing.values[0].room else "secrets.sealed_for_you")
    labels = listing(turn, [turn.t("secrets.label", label=each.text) for each in sealing.values], _SHOWN)
    replaced = turn.t("secrets.replaces") if sealing.has_replaced else None
    say(
        turn,
        Reply(
            paragraphs(heading, audience, labels, replaced, turn.t("secrets.how_to_ask")),
            [each.id for each in sealing.values[:_SHOWN]],
        ),
    )


def give_back(turn: Turn, chosen: Sequence[SealedValue], visible: Sequence[SealedValue]) -> None:
    """Each value has a message of its own, which is opened only as it is sent and is never logged."""
    for value in chosen[:_SHOWN]:
        has_earlier = any(identity(each) == identity(value) and each not in chosen for each in visible)
        text = paragraphs(
            turn.t("secrets.value", label=value.text, value=Markup(value.sealed)),
            turn.t("secrets.sealed_by", name=value.speaker, day=turn.day(value.at)),
            turn.t("secrets.has_earlier", label=value.text) if has_earlier else None,
        )
        say(turn.unlogged, Reply(text, [value.id]), Delivery(sealed=value.sealed))
        if turn.derived_from:  # the model would otherwise see a question that nobody has answered
            log_own_entry(turn, "notice", "[Kith showed them a sealed value.]", [value.id])
    if rest := chosen[_SHOWN:]:
        list_labels(turn, turn.t("secrets.also"), rest)


def list_labels(turn: Turn, heading: Markup, values: Sequence[SealedValue]) -> None:
    lines = [_line(turn, each) for each in values]
    say(
        turn.unlogged,
        Reply(
            paragraphs(heading, listing(turn, lines, _LISTED), turn.t("secrets.how")),
            [each.id for each in values[:_LISTED]],
        ),
    )


def _line(user: UserContext, value: SealedValue) -> Markup:
    return user.t("secrets.line", label=value.text, name=value.speaker, day=user.day(value.at))
