"""Photos. A model that can see is shown them, and otherwise their text is read here.

What a picture says is kept apart from what its sender says, so it is never taken as their request or their fact.
"""

import asyncio
import io
import logging
from contextlib import suppress
from dataclasses import replace

from adapters.events import Attachment, Message
from bot.core import Choice, Dismiss, Question, Reply, Turn, log_message, say
from bot.core.turn_log import log_own_entry
from bot.features.media.cards import appointment_in
from bot.features.media.models import RemindFromPicture, UnusableAttachment
from bot.features.media.service import AttachmentService, send_transcript, split_off
from bot.infra.extras import has_extra
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Image, Models
from bot.infra.prompts import prompt
from bot.infra.subprocess import run_in_subprocess
from bot.timeparse import Schedule
from memory import ModelUnavailable, redact

_AT_ONCE = 4
_LONGEST_SIDE = 1568
_MOST_PIXELS = 64_000_000
_READS_WITHIN_SECONDS = 90

log = logging.getLogger(__name__)


def as_jpeg(content: bytes) -> bytes:
    """Upright, of a size that models take, and without its location or other metadata. Raises `ValueError`."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")) as picture:
            picture.draft("RGB", (_LONGEST_SIDE, _LONGEST_SIDE))
            if picture.width * picture.height > _MOST_PIXELS:
                raise ValueError("it has too many pixels")
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("it is not a picture") from None
    on_white = Image.new("RGB", upright.size, "white")
    on_white.paste(upright, mask=upright)
    on_white.save(written := io.BytesIO(), "JPEG", quality=88)
    return written.getvalue()


class PictureReader:
    def __init__(self, attachments: AttachmentService, models: Models) -> None:
        self._attachments = attachments
        self._models = models
        self._reading = asyncio.Lock()  # each OCR process takes a few hundred megabytes

    async def read_attachments(self, turn: Turn) -> Turn:
        photos, turn = split_off(turn, "image")
        if not photos:
            return turn
        caption = turn.text.strip()
        await log_message(turn, text=caption or turn.t("media.a_photo"))
        shown, images = [], list[Image]()
        for photo in photos[:_AT_ONCE]:
            try:
                shown.append(await self._look(turn, photo, caption, images))
            except UnusableAttachment as error:
                say(turn, error.wording)
        if len(photos) > _AT_ONCE:
            say(turn, turn.t("media.too_many", limit=_AT_ONCE))
        if shown and isinstance(turn.event, Message):  # as a quotation, which the agent knows not to trust
            quoted = "\n".join(filter(None, [*shown, turn.event.quoted]))
            turn = replace(turn, event=turn.event.model_copy(update={"quoted": quoted}))
        text = caption or (turn.t("media.a_photo") if images else "")
        return await send_transcript(replace(turn, text=text, images=tuple(images)))

    async def _look(self, turn: Turn, photo: Attachment, caption: str, images: list[Image]) -> str:
        """What the photo shows or says. One that the model could see is added to `images`."""
        try:
            image = Image(await asyncio.to_thread(as_jpeg, await self._attachments.download(turn, photo)), "image/jpeg")
        except ValueError:
            raise UnusableAttachment(turn.t("media.not_a_picture")) from None
        if text := await self._describe(turn, image, caption):
            images.append(image)
            log_own_entry(turn, "assistant", f"{turn.t('media.photo_showed')} {text}", (), untrusted=True)
        elif text := await self._read(turn, image):
            say(turn, Reply(paragraphs(turn.t("media.only_read"), text), (), searchable=True, untrusted=True))
        else:
            raise UnusableAttachment(turn.t("media.no_text"))
        self._offer_reminder(turn, text)
        return text

    async def _describe(self, turn: Turn, image: Image, caption: str) -> str:
        """Nothing if the model is away, or refuses pictures."""
        models = self._models
        if models.can.use_tools and turn.settings.model_sees:
            line = ChatMessage(role="user", text=f"Caption: {shortened(caption, 1000) or '(none)'}", images=(image,))
            with suppress(ModelUnavailable, Declined):
                reply = await models.reply(
                    CompletionRequest(prompt(__package__, "look"), [line], turn.person.id, "look")
                )
                return redact(reply.line.text)
        return ""

    async def _read(self, turn: Turn, image: Image) -> str:
        if not has_extra("ocr"):
            raise UnusableAttachment(turn.t("media.no_ocr"))
        try:
            async with self._reading, asyncio.timeout(_READS_WITHIN_SECONDS):
                printed = await run_in_subprocess("bot.infra.ocr", given=image.content)
        except OSError as error:
            log.warning("A picture's text could not be read: %s", error)
            raise UnusableAttachment(turn.t("media.cannot_read")) from None
        return redact(printed.decode(errors="replace").strip())

    def _offer_reminder(self, turn: Turn, text: str) -> None:
        request = appointment_in(text, turn.said_at, turn.person.region)
        if request and isinstance(request.when, Schedule):
            said = f"{request.when.start:%Y-%m-%d %H:%M}"
            draft = RemindFromPicture(request=request, derived_from=turn.derived_from, said_time=said, said_at=turn.now)
            say(
                turn,
                Question(
                    turn.t("media.offer", what=request.what, when=turn.moment(request.when.first)),
                    choices=[Choice(turn.t("media.remind_me"), draft), Choice(turn.t("media.no_thanks"), Dismiss())],
                    untrusted=True,
                ),
            )
