"""Commitments and decisions, worded for a reader."""

from collections.abc import Sequence

from babel.dates import format_skeleton

from bot.core import Choice, Question, Reply, Turn, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing, with_origin
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.core.speaking import with_hidden_note
from bot.features.team.models import (
    ChangeCommitment,
    Commitment,
    CommitmentAction,
    CommitmentButton,
    CommitmentEdit,
    CommitmentRefused,
    Decision,
    DecisionHistory,
    Details,
    OwnerUnclear,
    Tracked,
    WithdrawDecision,
)
from bot.features.team.weekly import Week
from bot.infra.i18n import Markup, escaped, paragraphs, shortened

_LABEL_CHARACTERS = 28
_LISTED_COMMITMENTS = 40
_LISTED_DECISIONS = 30
_LISTED_IN_A_WEEK = 15
_WITH_BUTTONS = 4


def due_words(user: UserContext, commitment: Commitment) -> str:
    at = commitment.due_at(user.now.tzinfo)
    if at is None:
        return ""
    skeleton = "MMMEd" if at.year == user.now.year else "yMMMEd"
    day = format_skeleton(skeleton, at.replace(tzinfo=None), locale={"en": "en_GB"}.get(user.t.language, "zh"))
    return f"{day} {at:%H:%M}" if commitment.has_time else day


def commitment_line(user: UserContext, item: Tracked[Commitment], *more: str) -> Markup:
    details = item.details
    due_key = "team.late" if details.is_late(item.owner_time(user.now)) else "team.due"
    is_unasked = details.state == "proposed" and not details.owner  # Kith cannot ask someone whom it does not know.
    notes = [
        user.t(due_key, day=due_words(user, details)) if details.due and details.is_pending else "",
        user.t(f"team.state_{details.state}") if details.state != "open" and not is_unasked else "",
        *more,
        _other_room(user, item),
    ]
    return with_notes(user, user.t("team.owed", name=details.owner_name, task=details.task), notes)


def decision_line(user: UserContext, item: Tracked[Decision], replaced: Decision | None = None) -> Markup:
    details, fact = item.details, item.fact
    key = "team.decided" if details.state == "decided" else "team.disagrees"
    notes = [
        f"{fact.speaker}, {user.day(fact.valid_from)}" if details.state == "decided" else user.day(fact.valid_from),
        user.t("team.unapproved") if item.is_claim and details.state == "decided" else "",
        user.t("team.because", why=details.why) if details.why else "",
        user.t("team.replaced", text=replaced.text) if replaced else "",
        _other_room(user, item),
    ]
    return with_notes(user, user.t(key, topic=details.topic, text=details.text, name=fact.speaker), notes)


def commitment_buttons(
    user: UserContext, offers: Sequence[tuple[Tracked[Commitment], CommitmentAction]]
) -> list[Choice]:
    """Returns buttons that each name their task, unless they are all for the same one."""
    is_one_task = len({item.fact.id for item, _ in offers}) == 1
    return [
        Choice(
            user.t(f"team.button_{action}")
            + ("" if is_one_task else f": {shortened(item.details.task, _LABEL_CHARACTERS)}"),
            CommitmentButton(fact=item.fact.id, action=action),
        )
        for item, action in offers
    ]


def pending_commitments(user: UserContext, items: Sequence[Tracked[Commitment]], *, mine: bool) -> Reply:
    if not items:
        return Reply(paragraphs(user.t("team.none_mine" if mine else "team.none"), user.t("team.add_how")))
    offers: list[tuple[Tracked[Commitment], CommitmentAction]] = []
    for item in items[:_WITH_BUTTONS] if mine and not user.room else ():
        offers += [(item, "accept"), (item, "refuse")] if item.details.state == "proposed" else [(item, "done")]
    text = listing(user, [commitment_line(user, item) for item in items], _LISTED_COMMITMENTS)
    ids = [item.fact.id for item in items[:_LISTED_COMMITMENTS]]
    return Question(text, ids, choices=commitment_buttons(user, offers), shared=True)


def commitment_stored(user: UserContext, item: Tracked[Commitment] | Denial | None, unclear_due: str = "") -> Reply:
    if item is None:
        return Reply(user.t("team.changed_since"))
    if isinstance(item, Denial):
        return denied(user, item)
    undated = user.t("team.unclear_due", words=unclear_due) if unclear_due else ""
    line = commitment_line(user, item, undated, "" if item.room else user.t("team.only_yours"))
    return Reply(user.t("team.noted", line=line), [item.fact.id], undoable=item.details.state == "dropped")


def which_commitment(
    turn: Turn, items: Sequence[Tracked[Commitment]], words: str, edit: CommitmentEdit, target: str
) -> Reply:
    options = [
        Option(
            commitment_line(turn, item), ChangeCommitment(fact=item.fact.id, verb=edit, target=target), [item.fact.id]
        )
        for item in items
    ]
    nothing = with_hidden_note(turn, turn.t("team.no_such", words=shortened(words, 60)))
    return which_one(turn, options) if options else Reply(nothing)


def refused(user: UserContext, error: CommitmentRefused | OwnerUnclear, task: str = "") -> Reply:
    """The task is named if it is given, since one message may answer for several."""
    if isinstance(error, OwnerUnclear):
        options = [Option(name, payload, error.derived_from) for name, payload in error.options]
        return which_one(user, options, user.t("team.which_owner", task=task) if task else None)
    reason = user.t(f"team.{error.reason}", **error.details)
    return Reply(user.t("team.not_recorded", task=task, reason=reason) if task else reason)


def decision_list(user: UserContext, histories: Sequence[DecisionHistory], *, in_full: bool) -> Reply:
    lines = []
    for history in histories:
        line = decision_line(user, history.current, None if in_full else history.replaced)
        lines.append(with_origin(user, line, None, history.link))
        lines += [user.t("team.before", line=decision_line(user, old)) for old in reversed(history.earlier) if in_full]
    ids = [history.current.fact.id for history in histories]
    # An earlier version may be another room's fact, which the current one only overrides.
    ids += [old.fact.version for history in histories for old in history.earlier]
    return Reply(listing(user, lines, _LISTED_DECISIONS), ids)


def decision_stored(user: UserContext, stored: DecisionHistory | Denial) -> Reply:
    if isinstance(stored, Denial):
        return denied(user, stored)
    line = decision_line(user, stored.current, stored.earlier[-1].details if stored.earlier else None)
    return Reply(
        user.t("team.noted", line=line),
        [item.fact.id for item in (stored.current, *stored.earlier)],
        undoable=bool(stored.earlier),
    )


def decision_withdrawn(user: UserContext, item: Tracked[Decision] | Denial) -> Reply:
    if isinstance(item, Denial):
        return denied(user, item)
    return Reply(user.t("team.withdrawn", line=decision_line(user, item)), [item.fact.id], undoable=True)


def which_decision(user: UserContext, items: Sequence[Tracked[Decision]]) -> Reply:
    options = [Option(decision_line(user, item), WithdrawDecision(fact=item.fact.id), [item.fact.id]) for item in items]
    return which_one(user, options) if options else Reply(user.t("team.which_decision"))


def week(user: UserContext, summary: Week, warning: Markup | None) -> Reply:
    if not summary.ids:
        return Reply(paragraphs(user.t("team.quiet_week"), warning, user.t("team.weekly_how")))
    sections = {
        "done": [
            with_notes(
                user,
                user.t("team.owed", name=item.details.owner_name, task=item.details.task),
                [_other_room(user, item)],
            )
            for item in summary.done
        ],
        "slipped": [
            commitment_line(user, item, user.t("team.was_due", day=due_words(user, first)) if first else "")
            for item, first in summary.slipped
        ],
        "decided": [decision_line(user, history.current, history.replaced) for history in summary.decided],
        "waiting": [
            *(decision_line(user, item) for item in reversed(summary.undecided)),
            *(commitment_line(user, item) for item in summary.pending),
        ],
    }
    parts = [
        paragraphs(user.t(f"team.week_{name}"), listing(user, lines, _LISTED_IN_A_WEEK))
        for name, lines in sections.items()
        if lines
    ]
    return Reply(paragraphs(user.t("team.week", day=user.day(user.now)), *parts, warning), summary.ids)


def _other_room(user: UserContext, item: Tracked[Details]) -> str:
    return item.room.title if item.room and item.room != user.room else ""


def with_notes(user: UserContext, text: Markup, notes: Sequence[str]) -> Markup:
    joined = Markup("; ".join(escaped(note) for note in notes if note))
    return user.t("memory.noted", text=text, notes=joined) if joined else text
