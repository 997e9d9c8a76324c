"""Words nudges, the decisions on them, and quiet hours."""

from bot.core import Choice, Question, Reply, UserContext
from bot.core.services.people.notifications import NotificationPreferences
from bot.features.proactive.models import AcceptNudge, EditNudge, Nudge, NudgePayload, PostponeNudge, RefuseNudge
from bot.features.proactive.service import DecisionOutcome, NudgeAccepted, offered_reminders, offers_something
from bot.infra.i18n import Markup, bullets, paragraphs, shortened

_BUTTONS: dict[str, type[NudgePayload]] = {
    "accept": AcceptNudge,
    "edit": EditNudge,
    "later": PostponeNudge,
    "never": RefuseNudge,
}


def nudge_question(user: UserContext, nudge: Nudge) -> Question:
    suggestion, is_proposal = nudge.suggestion, nudge.kind == "proposal"
    reminders = [
        user.t("proactive.at", time=user.moment(when.first), text=what)
        for what, when in offered_reminders(user, suggestion)
    ]
    grounds = "; ".join(shortened(item.text, 160) for item in nudge.evidence)
    text = paragraphs(
        suggestion.message,
        bullets(reminders),
        user.t("proactive.draft", draft=suggestion.draft) if suggestion.draft else None,
        user.t("proactive.action", action=suggestion.action) if suggestion.action else None,
        user.t("proactive.grounds", grounds=grounds) if is_proposal else None,
    )
    decisions = _BUTTONS if offers_something(user, suggestion) else ("later", "never")
    owner = nudge.person if user.room and is_proposal else None
    choices = [Choice(user.t(f"proactive.{name}"), _BUTTONS[name](id=nudge.id, person=owner)) for name in decisions]
    return Question(text, nudge.derived_from, choices=choices, searchable=True, shared=owner is not None)


def decided(user: UserContext, outcome: DecisionOutcome) -> list[Reply]:
    """A draft is a message of its own, so that the person can copy it."""
    if not isinstance(outcome, NudgeAccepted):
        return [Reply(user.t(f"proactive.{outcome}"))]
    nudge, replies = outcome.nudge, list(outcome.about_reminders)
    if draft := nudge.suggestion.draft:
        replies += [Reply(user.t("proactive.yours_to_send")), Reply(draft, nudge.derived_from, searchable=True)]
    return replies if replies or nudge.suggestion.action else [Reply(user.t("proactive.nothing_to_do"))]


def quiet_changed(user: UserContext, preferences: NotificationPreferences) -> Markup:
    if preferences.silent:
        return user.t("proactive.silent")
    return user.t(
        "proactive.quiet_hours", start=f"{preferences.quiet_from:%H:%M}", end=f"{preferences.quiet_until:%H:%M}"
    )
