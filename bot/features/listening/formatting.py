"""Words whether Kith listens in a room, and for how long it keeps what it overhears."""

from collections.abc import Sequence

from bot.core import Choice, Dismiss, Question, Room, UserContext
from bot.core.formatting import dollars
from bot.core.services.offers.models import AcceptOffer, OverheardOffer
from bot.features.listening.costs import MonthOfListening
from bot.features.listening.models import SetOverheard
from bot.infra.i18n import Markup, Translator, bullets, paragraphs

_MOST_OFFERS = 10


def status(user: UserContext, room: Room) -> Markup:
    return paragraphs(
        user.t("listening.is_listening" if room.listening else "listening.is_not_listening"),
        _retention(user, room.retention_hours) if room.listening else None,
        user.t("listening.how"),
    )


def configured(
    user: UserContext, room: Room, costs: Sequence[MonthOfListening], *, says_forever: bool = False
) -> Markup:
    """`user.room` is the room as it was before the change."""
    has_ended_answers = user.room is not None and user.room.answers_unasked and not room.listening
    return paragraphs(
        user.t("listening.listening" if room.listening else "listening.not_listening", name=user.person.name),
        user.t("listening.answers_ended") if has_ended_answers else None,
        _retention(user, room.retention_hours) if room.retention_hours or says_forever else None,
        _likely_cost(user.t, costs) if room.listening else None,
    )


def confirm_overheard(user: UserContext, overheard: bool) -> Question:
    choices = [Choice(user.t("turn.yes"), SetOverheard(overheard=overheard)), Choice(user.t("turn.cancel"), Dismiss())]
    text = user.t("listening.confirm_opt_in" if overheard else "listening.confirm_opt_out")
    return Question(text, choices=choices, yes_or_no=True)


def offers(user: UserContext, waiting: Sequence[OverheardOffer]) -> Question:
    """Several offers are numbered, and so are their buttons."""
    shown, is_one = waiting[:_MOST_OFFERS], len(waiting) == 1
    texts = [Markup(offer.text) for offer in shown]
    more = user.t("listening.more_offers", count=len(waiting) - len(shown)) if waiting[_MOST_OFFERS:] else None
    choices = [
        Choice(choice.label if is_one else f"{number}. {choice.label}", AcceptOffer(id=offer.id, choice=index))
        for number, offer in enumerate(shown, 1)
        for index, choice in enumerate(offer.choices)
    ]
    return Question(
        texts[0] if is_one else paragraphs(bullets(texts, numbered=True), more),
        [id for offer in shown for id in offer.derived_from],
        choices=choices,
        shared=True,
        untrusted=any(offer.untrusted for offer in shown),
    )


def offers_status(user: UserContext, room: Room, enabled: bool | None) -> Markup:
    default = "off_when_moderated" if room.is_moderated else "on_unless_busy"
    state = default if enabled is None else "on" if enabled else "off"
    is_idle = state in ("on", "on_unless_busy") and not room.listening
    return paragraphs(
        user.t(f"listening.offers_{state}"), user.t("listening.offers_need_listening") if is_idle else None
    )


def _likely_cost(t: Translator, costs: Sequence[MonthOfListening]) -> Markup:
    if not costs:
        return t("listening.costs_nothing")
    figures = {}
    for name, month in zip(("quiet", "busy"), costs, strict=True):
        figures[f"{name}_messages"] = f"{month.messages_a_day:,}"
        figures[name] = (
            t("usage.tokens", count=f"{month.tokens:,}") if month.dollars is None else dollars(t, month.dollars)
        )
    return t("listening.costs_unknown" if costs[0].dollars is None else "listening.costs", **figures)


def _retention(user: UserContext, hours: int | None) -> Markup:
    from babel.units import format_unit

    if hours is None:
        return user.t("listening.kept_forever")
    count, unit = (hours, "hour") if hours % 24 else (hours // 24, "day")
    return user.t("listening.kept_for", time=format_unit(count, f"duration-{unit}", locale=user.person.language))
