"""Photos. A model that can see is shown them, and otherwise their text is read here.

What a picture says is kept apart from what its sender says, so it is never taken as their request or their fact.
"""

import asyncio
import io
import logging
from contextlib import suppress

from adapters.events import Attachment, Message
from bot.core.container import Core
from bot.core.plugin import Action, Arguments, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.media.cards import appointment_in
from bot.features.media.service import Unusable, fetch, take
from bot.features.reminders.create import Draft, Setting
from bot.features.reminders.repository import Book
from bot.infra.i18n import paragraphs, shortened
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Image, Tier
from bot.infra.prompts import prompt
from bot.infra.subprocess import run_in_subprocess
from bot.timeparse import Schedule
from memory import ModelUnavailable, redact

_AT_ONCE = 4
_LONGEST_SIDE = 1568
_MOST_PIXELS = 64_000_000
_KEPT_CHARACTERS = 3000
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


class Pictures:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._reading = asyncio.Lock()  # each reader takes a few hundred megabytes

    def feature(self) -> Feature:
        return Feature(intake=self._intake, actions={"picture.remind": Action(self._remind)})

    async def _intake(self, turn: Turn) -> None:
        if not (photos := take(turn, "image")):
            return
        caption = turn.text.strip()
        await turn.log(text=caption or turn.t("media.a_photo"))
        shown = []
        for photo in photos[:_AT_ONCE]:
            try:
                shown.append(await self._look(turn, photo, caption))
            except Unusable as error:
                turn.say(error.wording)
        if len(photos) > _AT_ONCE:
            turn.say(turn.t("media.too_many", limit=_AT_ONCE))
        if shown and isinstance(turn.event, Message):  # as a quotation, which the agent knows not to trust
            turn.event = turn.event.model_copy(update={"quoted": "\n".join(filter(None, [*shown, turn.event.quoted]))})
        turn.text = caption or (turn.t("media.a_photo") if turn.images else "")
        await turn.step(turn.flush, last=not (turn.text or turn.attachments))

    async def _look(self, turn: Turn, photo: Attachment, caption: str) -> str:
        try:
            image = Image(await asyncio.to_thread(as_jpeg, await fetch(turn, photo)), "image/jpeg")
        except ValueError:
            raise Unusable(turn.t("media.not_a_picture")) from None
        if text := await self._describe(turn, image, caption):
            turn.images.append(image)
            turn.record("assistant", f"{turn.t('media.photo_showed')} {text}", ())
        elif text := await self._read(turn, image):
            turn.say(paragraphs(turn.t("media.only_read"), text), rests_on=())
        else:
            raise Unusable(turn.t("media.no_text"))
        self._offer_reminder(turn, text)
        return text

    async def _describe(self, turn: Turn, image: Image, caption: str) -> str:
        """Nothing if the model is away, or refuses pictures."""
        models = self._core.models
        if models.tier is Tier.FULL and self._core.settings.model_sees:
            line = ChatMessage(
                role="user", text=f"Caption: {redact(shortened(caption, 1000)) or '(none)'}", images=(image,)
            )
            with suppress(ModelUnavailable, Declined):
                reply = await models.reply(
                    CompletionRequest(prompt(__package__, "look"), [line], turn.person.id, "look")
                )
                return redact(reply.line.text[:_KEPT_CHARACTERS])
        return ""

    async def _read(self, turn: Turn, image: Image) -> str:
        try:
            async with self._reading, asyncio.timeout(_READS_WITHIN_SECONDS):
                printed = await run_in_subprocess("bot.features.media.ocr", given=image.content)
        except OSError as error:
            log.warning("A picture's text could not be read: %s", error)
            raise Unusable(turn.t("media.cannot_read")) from None
        return redact(printed.decode(errors="replace").strip()[:_KEPT_CHARACTERS])

    def _offer_reminder(self, turn: Turn, text: str) -> None:
        request = appointment_in(text, turn.now, turn.person.region)
        if request and isinstance(request.when, Schedule):
            said = f"{request.when.start:%Y-%m-%d %H:%M}"
            draft = Draft(request=request, rests_on=turn.rests_on, said_time=said, said_at=turn.now)
            turn.say(
                turn.t("media.offer", what=request.what, when=turn.moment(request.when.first)),
                Choice(turn.t("media.remind_me"), "picture.remind", draft.model_dump(mode="json")),
                Choice(turn.t("media.no_thanks"), "dismiss"),
            )

    async def _remind(self, turn: Turn, arguments: Arguments) -> None:
        await Setting(self._core, Book(self._core)).take(turn, Draft.model_validate(arguments))
