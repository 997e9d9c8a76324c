"""Sealed values, worded for a person."""

from collections.abc import Sequence
from typing import get_args

from bot.core import Choice, Question, Reply, UserContext
from bot.core.formatting import listing
from bot.features.secrets.models import DecideSecret, Decision, SealedValue
from bot.features.secrets.service import Sealing
from bot.infra.i18n import Markup, paragraphs

_LABELS_CONFIRMED = 5
_LABELS_LISTED = 40


def sealed(user: UserContext, sealing: Sealing, heading: Markup | None = None) -> Reply:
    text = paragraphs(
        heading,
        user.t("secrets.sealed_for_room" if sealing.values[0].room else "secrets.sealed_for_you"),
        listing(user, [user.t("secrets.label", label=value.text) for value in sealing.values], _LABELS_CONFIRMED),
        user.t("secrets.replaces") if sealing.has_replaced else None,
        user.t("secrets.how_to_ask"),
    )
    return Reply(text, [value.id for value in sealing.values[:_LABELS_CONFIRMED]])


def what_to_do(user: UserContext, text: Markup, held: str) -> Question:
    """Asks whether to seal, forget or clear a secret. `held` is the encrypted `HeldWords` that wait for the answer."""
    choices = [Choice(user.t(f"secrets.{name}"), DecideSecret(held=held, decision=name)) for name in get_args(Decision)]
    return Question(text, choices=choices)


def with_value(user: UserContext, value: SealedValue, *, has_earlier: bool) -> Reply:
    """Returns a reply that holds the value in its sealed form, which the outbox opens only to send it."""
    text = paragraphs(
        user.t("secrets.value", label=value.text, value=Markup(value.sealed)),
        user.t("secrets.sealed_by", name=value.speaker, day=user.day(value.at)),
        user.t("secrets.has_earlier", label=value.text) if has_earlier else None,
    )
    return Reply(text, [value.id])


def labels(user: UserContext, heading: Markup, values: Sequence[SealedValue]) -> Reply:
    lines = listing(user, [_line(user, value) for value in values], _LABELS_LISTED)
    return Reply(paragraphs(heading, lines, user.t("secrets.how")), [value.id for value in values[:_LABELS_LISTED]])


def _line(user: UserContext, value: SealedValue) -> Markup:
    return user.t("secrets.line", label=value.text, name=value.speaker, day=user.day(value.at))
