"""Words the persona's traits."""

from bot.core import UserContext
from bot.features.persona.models import LONGEST
from bot.infra.i18n import Markup


def trait_line(user: UserContext, trait: str, value: str) -> Markup:
    return user.t("persona.trait", trait=user.t(f"persona.{trait}"), value=value)


def trait_set(user: UserContext, trait: str, stored: str | None) -> Markup:
    if stored is None:
        return user.t("persona.too_long", limit=LONGEST)
    return user.t("persona.changed", trait=trait_line(user, trait, stored))
