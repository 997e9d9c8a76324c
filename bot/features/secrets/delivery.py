"""Sends sealed values back to a person who may see them."""

from collections.abc import Sequence

from bot.core import Turn, say
from bot.core.replies import Delivery
from bot.core.turn_log import log_own_entry
from bot.features.secrets import formatting
from bot.features.secrets.matching import identity
from bot.features.secrets.models import SealedValue

_SENT_AT_ONCE = 5


def send_values(turn: Turn, chosen: Sequence[SealedValue], visible: Sequence[SealedValue]) -> None:
    """Sends each value in a message of its own, which is never logged."""
    for value in chosen[:_SENT_AT_ONCE]:
        has_earlier = any(identity(other) == identity(value) and other not in chosen for other in visible)
        say(turn.unlogged, formatting.with_value(turn, value, has_earlier=has_earlier), Delivery(sealed=value.sealed))
        if turn.derived_from:  # The model would otherwise see a question that nobody has answered.
            log_own_entry(turn, "notice", "[Kith showed them a sealed value.]", [value.id])
    if rest := chosen[_SENT_AT_ONCE:]:
        say(turn.unlogged, formatting.labels(turn, turn.t("secrets.also"), rest))
