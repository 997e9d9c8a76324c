"""Commitments and decisions, worded for a reader."""

from collections.abc import Sequence

from babel.dates import format_skeleton

from bot.core import Choice, UserContext
from bot.features.team.models import Commitment, CommitmentAction, CommitmentButton, Decision, Tracked
from bot.infra.i18n import Markup, escaped, shortened

_LABEL_CHARACTERS = 28


def due_words(user: UserContext, commitment: Commitment) -> str:
    at = commitment.due_at(user.now.tzinfo)
    if at is None:
        return ""
    skeleton = "MMMEd" if at.year == user.now.year else "yMMMEd"
    day = format_skeleton(skeleton, at.replace(tzinfo=None), locale={"en": "en_GB"}.get(user.t.language, "zh"))
    return f"{day} {at:%H:%M}" if commitment.has_time else day


def commitment_line(user: UserContext, item: Tracked[Commitment], *more: str) -> Markup:
    it, deadline = item.it, item.it.deadline(user.now.tzinfo)
    is_late = it.is_pending and deadline is not None and deadline <= user.now
    notes = [
        user.t("team.late" if is_late else "team.due", day=due_words(user, it)) if it.due and it.is_pending else "",
        user.t(f"team.state_{it.state}") if it.state != "open" else "",
        *more,
        item.room.title if item.room and not user.room else "",
    ]
    return _noted(user, user.t("team.owed", name=it.owner_name, task=it.task), notes)


def decision_line(user: UserContext, item: Tracked[Decision], replaced: Decision | None = None) -> Markup:
    it, fact = item.it, item.fact
    key = "team.decided" if it.state == "decided" else "team.disagrees"
    notes = [
        f"{fact.speaker}, {user.day(fact.valid_from)}" if it.state == "decided" else user.day(fact.valid_from),
        user.t("team.because", why=it.why) if it.why else "",
        user.t("team.replaced", text=replaced.text) if replaced else "",
        item.room.title if item.room and not user.room else "",
    ]
    return _noted(user, user.t(key, topic=it.topic, text=it.text, name=fact.speaker), notes)


def commitment_buttons(
    user: UserContext, offers: Sequence[tuple[Tracked[Commitment], CommitmentAction]]
) -> list[Choice]:
    """Each names its task, unless they are all for the same one."""
    is_one = len({item.fact.id for item, _ in offers}) == 1
    return [
        Choice(
            user.t(f"team.button_{action}") + ("" if is_one else f": {shortened(item.it.task, _LABEL_CHARACTERS)}"),
            CommitmentButton(fact=item.fact.id, action=action),
        )
        for item, action in offers
    ]


def _noted(user: UserContext, text: Markup, notes: Sequence[str]) -> Markup:
    joined = Markup("; ".join(escaped(note) for note in notes if note))
    return user.t("memory.noted", text=text, notes=joined) if joined else text
