"""Words the voice setting, an attachment that cannot be used, and the offer of a reminder from a photo."""

from datetime import datetime

from bot.core import Choice, Dismiss, Question, UserContext
from bot.features.media.models import RemindFromPicture, UnusableAttachment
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


def offer_reminder(user: UserContext, offer: RemindFromPicture, when: datetime) -> Question:
    text = user.t("media.offer", what=offer.request.what, when=user.moment(when))
    choices = [Choice(user.t("media.remind_me"), offer), Choice(user.t("media.no_thanks"), Dismiss())]
    return Question(text, choices=choices, untrusted=True)
