"""Sends a model's reply as a file, a chart or speech, where that suits it."""

import asyncio
import logging
import time

from adapters.common.markdown import plain
from adapters.events import Upload
from bot.core import Reply, Turn, say
from bot.core.plugin import ReplyDraft
from bot.features.media.charts import chart
from bot.features.media.forms import series_in, spoken_language, suits_speech
from bot.features.media.speech import TextToSpeech

_LONGEST_MESSAGE = 16_000
_OPENING_CHARACTERS = 1000
_SPEAKS_WITHIN_SECONDS = 30
_RETRY_SECONDS = 600
log = logging.getLogger(__name__)


class ReplyShaper:
    def __init__(self, speech: TextToSpeech) -> None:
        self._speech = speech
        self._mute_until: dict[str, float] = {}

    async def shape(self, turn: Turn, draft: ReplyDraft) -> str:
        """Adds a file, a chart or speech to a reply. The text is sent too, so that it can be skimmed and searched."""
        reply = draft.text
        if len(reply) > _LONGEST_MESSAGE:
            say(turn, Reply("", upload=Upload(name="answer.md", content=reply.encode(errors="replace"))))
            opening = reply[:_OPENING_CHARACTERS].partition("```")[0].rsplit("\n", 1)[0]
            return f"{opening}…\n\n{turn.t('media.rest_in_file')}"
        mode = turn.person.preferences.get("voice", "auto")
        if series := series_in(reply):
            picture = await asyncio.to_thread(chart, series)
            say(turn, Reply("", upload=Upload(name="chart.png", content=picture, kind="image")))
        elif (mode == "on" or (mode == "auto" and turn.by_voice)) and suits_speech(reply):
            await self._speak(turn, plain(reply))
        return reply

    async def _speak(self, turn: Turn, text: str) -> None:
        language = spoken_language(text, turn.person.language)
        if not self._speech.speaks(language) or time.monotonic() < self._mute_until.get(language, 0):
            return
        try:
            async with asyncio.timeout(_SPEAKS_WITHIN_SECONDS):
                say(turn, Reply("", upload=await self._speech.say(text, language)))
        except TimeoutError:
            log.warning("The voice for %s is not ready. Its download goes on at the next spoken reply.", language)
        except Exception as error:  # The speech library's errors share no narrower base, and the text must still go.
            self._mute_until[language] = time.monotonic() + _RETRY_SECONDS
            log.warning("There is no voice for %s: %s", language, error if isinstance(error, OSError) else type(error))
