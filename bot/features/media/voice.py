"""Reads voice notes. The transcript is shown to the person, and then handled like typed text."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from adapters.events import Attachment
from bot.core import Turn, say
from bot.features.media import formatting
from bot.features.media.attachments import download, send_transcript, split_off
from bot.features.media.models import AudioTooLong, UnusableAttachment
from bot.features.media.speech import SpeechToText
from bot.infra.extras import has_extra
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Channels
from memory.text.secrets import find_secrets, masked

_SHOWN_CHARACTERS = 3000

log = logging.getLogger(__name__)


@dataclass
class VoiceReader:
    channels: Channels
    speech: SpeechToText

    async def read_attachments(self, turn: Turn) -> Turn:
        notes, turn = split_off(turn, "voice")
        for note in notes:
            try:
                transcript = await self._hear(turn, note)
            except UnusableAttachment as error:
                say(turn, formatting.unusable(turn, error))
            else:
                redacted = masked(
                    transcript, find_secrets(transcript)
                )  # The person has yet to be asked about any secrets.
                say(turn.unlogged, turn.t("media.heard", text=shortened(redacted, _SHOWN_CHARACTERS)))
                turn = replace(turn, text=f"{turn.text}\n{transcript}".strip(), by_voice=True)
        return await send_transcript(turn) if notes else turn

    async def text_of(self, turn: Turn, note: Attachment) -> str:
        try:
            return await self._hear(turn, note)
        except UnusableAttachment as error:
            return formatting.unusable(turn, error)

    async def _hear(self, turn: Turn, note: Attachment) -> str:
        if not (turn.settings.speech_url or has_extra("voice")):
            raise UnusableAttachment("not_installed")
        with suppress(AudioTooLong):
            if (note.seconds or 0) <= turn.settings.max_voice_seconds:
                return await self._transcribe(turn, note)
        raise UnusableAttachment("too_long")

    async def _transcribe(self, turn: Turn, note: Attachment) -> str:
        content = await download(self.channels, turn, note)
        if self.speech.must_download:
            say(turn, turn.t("media.downloading"))
            await turn.work.commit(turn.work.flush)
        try:
            transcript = await self.speech.transcribe(note.name, content)
        except ValueError:
            raise UnusableAttachment("not_audio") from None
        except OSError as error:
            log.warning("A voice note could not be transcribed: %s", error)
            raise UnusableAttachment("cannot_hear") from None
        if not any(map(str.isalnum, transcript)):
            raise UnusableAttachment("silence")
        return transcript
