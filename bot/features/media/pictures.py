"""Reads photos. A model that can see is shown them, and otherwise their text is read here.

What a picture says is kept apart from what its sender says, so it is never taken as their request or their fact.
"""

import asyncio
import io
import logging
from dataclasses import replace

from adapters.events import Attachment
from bot.core import Reply, Turn, log_message, say
from bot.core.formatting import budget_refusal
from bot.core.turn_log import log_own_entry
from bot.features.media import formatting
from bot.features.media.attachments import download, send_transcript, split_off
from bot.features.media.cards import appointment_in
from bot.features.media.models import RemindFromPicture, UnusableAttachment
from bot.infra.extras import has_extra
from bot.infra.i18n import paragraphs, shortened
from bot.infra.jobs.outbox import Channels
from bot.infra.models import BudgetSpent, ChatMessage, CompletionRequest, Declined, Image, Models
from bot.infra.prompts import prompt
from bot.infra.subprocess import run_in_subprocess
from bot.timeparse import Schedule
from memory import ModelUnavailable, redact

_MOST_PHOTOS = 4
_LONGEST_SIDE = 1568
_MOST_PIXELS = 64_000_000
_READS_WITHIN_SECONDS = 90

log = logging.getLogger(__name__)


def as_jpeg(content: bytes) -> bytes:
    """Returns the picture upright, at a size that models take, and without metadata. Raises `ValueError`."""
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
    def __init__(self, channels: Channels, models: Models) -> None:
        self._channels = channels
        self._models = models
        self._reading = asyncio.Lock()  # Each OCR process takes a few hundred megabytes.

    async def read_attachments(self, turn: Turn) -> Turn:
        photos, turn = split_off(turn, "image")
        if not photos:
            return turn
        caption = turn.text.strip()
        await log_message(turn, text=caption or turn.t("media.a_photo"))
        contents, images, refusals = [], list[Image](), list[BudgetSpent]()
        for photo in photos[:_MOST_PHOTOS]:
            try:
                contents.append(await self._look(turn, photo, caption, images, refusals))
            except UnusableAttachment as error:
                say(turn, formatting.unusable(turn, error))
        if refusals and not caption:  # The answer to a caption gives the reason.
            say(turn, budget_refusal(turn, refusals[0]))
        if len(photos) > _MOST_PHOTOS:
            say(turn, turn.t("media.too_many", limit=_MOST_PHOTOS))
        if contents:
            turn = replace(turn, outside_texts=("Their photo shows:", *contents))
        text = caption or (turn.t("media.a_photo") if images else "")
        return await send_transcript(replace(turn, text=text, images=tuple(images)))

    async def text_of(self, turn: Turn, photo: Attachment) -> str:
        try:
            image = await self._fetch(turn, photo)
            if text := await self._describe(turn, image, turn.text, []) or await self._read_text(image):
                return text
            raise UnusableAttachment("no_text")
        except UnusableAttachment as error:
            return formatting.unusable(turn, error)

    async def _fetch(self, turn: Turn, photo: Attachment) -> Image:
        try:
            return Image(await asyncio.to_thread(as_jpeg, await download(self._channels, turn, photo)), "image/jpeg")
        except ValueError:
            raise UnusableAttachment("not_a_picture") from None

    async def _look(
        self, turn: Turn, photo: Attachment, caption: str, images: list[Image], refusals: list[BudgetSpent]
    ) -> str:
        """Returns what the photo shows or says. If the model could see it, it is also added to `images`."""
        image = await self._fetch(turn, photo)
        if text := await self._describe(turn, image, caption, refusals):
            images.append(image)
            log_own_entry(turn, "assistant", f"{turn.t('media.photo_showed')} {text}", untrusted=True)
        elif text := await self._read_text(image):
            say(turn, Reply(paragraphs(turn.t("media.only_read"), text), searchable=True, untrusted=True))
        else:
            raise UnusableAttachment("no_text")
        self._offer_reminder(turn, text)
        return text

    async def _describe(self, turn: Turn, image: Image, caption: str, refusals: list[BudgetSpent]) -> str:
        """Returns an empty text if the model is unavailable, or refuses pictures. A spent budget joins `refusals`."""
        models = self._models
        if models.can.use_tools and turn.settings.model_sees:
            line = ChatMessage(role="user", text=f"Caption: {shortened(caption, 1000) or '(none)'}", images=(image,))
            try:
                reply = await models.reply(
                    CompletionRequest(prompt(__package__, "look"), [line], turn.person.id, "look", room=turn.scope.room)
                )
                return redact(reply.line.text)
            except BudgetSpent as refusal:
                refusals.append(refusal)
            except (ModelUnavailable, Declined):
                pass
        return ""

    async def _read_text(self, image: Image) -> str:
        if not has_extra("ocr"):
            raise UnusableAttachment("no_ocr")
        try:
            async with self._reading, asyncio.timeout(_READS_WITHIN_SECONDS):
                printed = await run_in_subprocess("bot.infra.ocr", given=image.content)
        except OSError as error:
            log.warning("A picture's text could not be read: %s", error)
            raise UnusableAttachment("cannot_read") from None
        return redact(printed.decode(errors="replace").strip())

    def _offer_reminder(self, turn: Turn, text: str) -> None:
        request = appointment_in(text, turn.said_at, turn.person.region)
        if request and isinstance(request.when, Schedule):
            start = f"{request.when.start:%Y-%m-%d %H:%M}"
            offer = RemindFromPicture(
                request=request, derived_from=turn.derived_from, said_time=start, said_at=turn.now
            )
            say(turn, formatting.offer_reminder(turn, offer, request.when.first))
