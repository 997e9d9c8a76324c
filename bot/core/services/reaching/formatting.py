"""Words why someone cannot be reached."""

from bot.core.context import UserContext
from bot.core.services.reaching.models import Unreachable
from bot.infra.i18n import Markup


def why_unreachable(user: UserContext, error: Unreachable) -> Markup:
    return user.t(f"reach.{error.reason}", **error.details)
