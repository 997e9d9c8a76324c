"""Voice notes. Once it is shown back, a transcript goes the way of typed text."""

import logging
from contextlib import suppress

from adapters.events import Attachment
from bot.core.container import Core
from bot.core.plugin import Feature
from bot.core.turn import Turn
from bot.features.media.service import Unusable, fetch, take
from bot.features.media.speech import Ears, Overlong, is_installed
from bot.infra.i18n import shortened
from memory import redact

_SHOWN_CHARACTERS = 3000

log = logging.getLogger(__name__)


class Voice:
    def __init__(self, core: Core) -> None:
        self._settings = core.settings
        self._ears = Ears(core.settings)

    def feature(self) -> Feature:
        return Feature(intake=self._intake)

    async def _intake(self, turn: Turn) -> None:
        if not (notes := take(turn, "voice")):
            return
        for note in notes:
            try:
                heard = await self._hear(turn, note)
            except Unusable as error:
                turn.say(error.wording)
            else:
                turn.say(turn.t("media.heard", text=shortened(redact(heard), _SHOWN_CHARACTERS)))
                turn.text, turn.by_voice = f"{turn.text}\n{heard}".strip(), True
        await turn.step(turn.flush, last=not (turn.text.strip() or turn.attachments))

    async def _hear(self, turn: Turn, note: Attachment) -> str:
        if not (self._settings.speech_url or is_installed()):
            raise Unusable(turn.t("media.not_installed"))
        limit = self._settings.max_voice_seconds
        with suppress(Overlong):
            if (note.seconds or 0) <= limit:
                return await self._transcribe(turn, note)
        raise Unusable(turn.t("media.too_long", minutes=f"{limit / 60:.3g}"))

    async def _transcribe(self, turn: Turn, note: Attachment) -> str:
        content = await fetch(turn, note)
        if self._ears.must_download:
            turn.say(turn.t("media.downloading"))
            await turn.step(turn.flush)
        try:
            heard = await self._ears.transcribe(note.name, content)
        except ValueError:
            raise Unusable(turn.t("media.not_audio")) from None
        except OSError as error:
            log.warning("A voice note could not be transcribed: %s", error)
            raise Unusable(turn.t("media.cannot_hear")) from None
        if not any(map(str.isalnum, heard)):
            raise Unusable(turn.t("media.silence"))
        return heard
