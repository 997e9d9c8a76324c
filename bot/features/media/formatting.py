"""Words the voice setting, and an attachment that cannot be used."""

from bot.core import UserContext
from bot.features.media.models import UnusableAttachment
from bot.infra.extras import has_extra
from bot.infra.i18n import Markup, paragraphs


def voice_setting(user: UserContext, mode: str, *, with_help: bool = False) -> Markup:
    return paragraphs(
        user.t(f"media.voice_{mode}"),
        user.t("media.voice_how") if with_help else None,
        None if has_extra("voice") else user.t("media.not_installed"),
    )


def unusable(user: UserContext, error: UnusableAttachment) -> Markup:
    megabytes, minutes = user.settings.max_attachment_bytes / 2**20, user.settings.max_voice_seconds / 60
    return user.t(f"media.{error.reason}", megabytes=f"{megabytes:g}", minutes=f"{minutes:.3g}")
