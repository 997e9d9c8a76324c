"""Words what one person sends another, and why someone cannot be reached."""

from collections.abc import Sequence

from bot.core.context import UserContext
from bot.core.identity.models import Contact
from bot.core.replies import Choice, Question
from bot.core.services.reaching.models import Block, StartAnswer, Unreachable
from bot.infra.i18n import Markup, paragraphs


def passed_on_words(receiver: UserContext, sender: Contact, text: str, derived_from: Sequence[str]) -> Question:
    choices = [
        Choice(receiver.t("messages.answer"), StartAnswer(sender=sender.stored)),
        Choice(receiver.t("reach.block"), Block(sender=sender.person.id)),
    ]
    words = receiver.t("messages.says", name=sender.person.name, text=text)
    return Question(words, derived_from, choices=choices, searchable=True, untrusted=True)


def why_unreachable(user: UserContext, error: Unreachable) -> Markup:
    return user.t(f"reach.{error.reason}", **error.details)


def why_not_reached(user: UserContext, refusals: Sequence[Unreachable]) -> Markup:
    """Gives each reason once, with all whom it concerns."""
    reasons = []
    for reason, last in {refusal.reason: refusal for refusal in refusals}.items():
        names = ", ".join(str(refusal.details["name"]) for refusal in refusals if refusal.reason == reason)
        reasons.append(why_unreachable(user, Unreachable(reason, **last.details | {"name": names})))
    return paragraphs(*reasons)
