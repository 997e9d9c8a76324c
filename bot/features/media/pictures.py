"""Reads photos. A model that can see is shown them, and otherwise their text is read here.

What a picture says is kept apart from what its sender says, so it is never taken as their request or their fact.
"""

import asyncio
import io
import logging
from dataclasses import replace

from adapters.events import Attachment
from bot.core import EventBus, Reply, Turn, log_message, say
from bot.core.events import PHOTO_TEXT, LetterReceived
from bot.core.formatting import budget_refusal
from bot.core.turn_log import log_own_entry
from bot.features.media import formatting
from bot.features.media.attachments import download, send_transcript, split_off
from bot.features.media.models import UnusableAttachment
from bot.infra.extras import has_extra
from bot.infra.i18n import paragraphs, shortened
from bot.infra.jobs.outbox import Channels
from bot.infra.models import BudgetSpent, ChatMessage, CompletionRequest, Declined, Image, Models
from bot.infra.prompts import prompt
from bot.infra.subprocess import run_in_subprocess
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


def _keep(turn: Turn, text: str, *, is_said: bool) -> None:
    """Logs what a photo holds, so that a search finds it."""
    details = {PHOTO_TEXT: "yes"}
    if is_said:
        say(turn, Reply(paragraphs(turn.t("media.only_read"), text), searchable=True, untrusted=True, details=details))
    else:
        log_own_entry(turn, "assistant", f"{turn.t('media.photo_showed')}\n{text}", details=details, untrusted=True)


class PictureReader:
    def __init__(self, channels: Channels, models: Models, events: EventBus) -> None:
        self._events = events
        self._channels = channels
        self._models = models
        self._reading = asyncio.Lock()  # Each OCR process takes a few hundred megabytes.

    async def read_attachments(self, turn: Turn) -> Turn:
        photos, turn = split_off(turn, "image")
        if not photos:
            return turn
        caption = turn.text.strip()
        await log_message(turn, text=caption or turn.t("media.a_photo"))
        contents, images, refusals = list[tuple[str, bool]](), list[Image](), list[BudgetSpent]()
        for photo in photos[:_MOST_PHOTOS]:
            try:
                contents.append(await self._look(turn, photo, caption, images, refusals))
            except UnusableAttachment as error:
                say(turn, formatting.unusable(turn, error))
        texts = [text for text, _ in contents]
        letter = LetterReceived(turn, "\n\n".join(texts), turn.derived_from)
        has_card = bool(texts) and await self._events.publish(letter)
        for text, was_seen in contents:
            _keep(turn, text, is_said=not (was_seen or has_card))
        is_answered = letter.is_answered and not turn.attachments
        if refusals and (is_answered or not caption):  # The answer to a caption gives the reason.
            say(turn, budget_refusal(turn, refusals[0]))
        if len(photos) > _MOST_PHOTOS:
            say(turn, turn.t("media.too_many", limit=_MOST_PHOTOS))
        if contents:
            turn = replace(turn, outside_texts=("Their photo shows:", *texts))
        text = "" if is_answered else caption or (turn.t("media.a_photo") if images else "")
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
    ) -> tuple[str, bool]:
        """Returns what the photo shows or says, and whether the model saw it. If so, it is added to `images`."""
        image = await self._fetch(turn, photo)
        if text := await self._describe(turn, image, caption, refusals):
            images.append(image)
            return text, True
        if text := await self._read_text(image):
            return text, False
        raise UnusableAttachment("no_text")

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
