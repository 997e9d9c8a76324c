"""Giving a model's reply the form that suits it, and /voice."""

import asyncio
import logging
import time

from adapters.common.markdown import plain
from adapters.events import Upload
from bot.core.container import Core
from bot.core.plugin import ChatCommand, Feature
from bot.core.turn import Turn
from bot.features.media.charts import chart
from bot.features.media.forms import series_in, spoken_language, suits_speech
from bot.features.media.speech import Mouth, is_installed
from bot.infra.i18n import paragraphs

_AS_A_FILE = 16_000
_OPENING = 1000
_SPEAKS_WITHIN_SECONDS = 30
_RETRY_SECONDS = 600
_MODES = {
    "on": "on",
    "always": "on",
    "开": "on",
    "off": "off",
    "never": "off",
    "关": "off",
    "auto": "auto",
    "自动": "auto",
}

log = logging.getLogger(__name__)


class Answering:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._mouth = Mouth(core.settings)
        self._mute_until: dict[str, float] = {}

    def feature(self) -> Feature:
        return Feature(commands={"voice": ChatCommand(self._command)}, review=self._shape)

    async def _command(self, turn: Turn, word: str) -> None:
        if mode := _MODES.get(word.lower()):
            await self._core.people.prefer(turn.person, "voice", mode)
        state = turn.t(f"media.voice_{turn.person.preferences.get('voice', 'auto')}")
        turn.say(
            paragraphs(
                state,
                None if mode else turn.t("media.voice_how"),
                None if is_installed() else turn.t("media.not_installed"),
            )
        )

    async def _shape(self, turn: Turn, reply: str) -> str:
        """The text is sent too, so that it can be skimmed, searched and checked."""
        if len(reply) > _AS_A_FILE:
            turn.say("", upload=Upload(name="answer.md", content=reply.encode(errors="replace")))
            opening = reply[:_OPENING].partition("```")[0].rsplit("\n", 1)[0]
            return f"{opening}…\n\n{turn.t('media.rest_in_file')}"
        mode = turn.person.preferences.get("voice", "auto")
        if series := series_in(reply):
            turn.say("", upload=Upload(name="chart.png", content=await asyncio.to_thread(chart, series), kind="image"))
        elif (mode == "on" or (mode == "auto" and turn.by_voice)) and suits_speech(reply):
            await self._speak(turn, plain(reply))
        return reply

    async def _speak(self, turn: Turn, text: str) -> None:
        language = spoken_language(text, turn.person.language)
        if not self._mouth.speaks(language) or time.monotonic() < self._mute_until.get(language, 0):
            return
        try:
            turn.say("", upload=await asyncio.wait_for(self._mouth.say(text, language), _SPEAKS_WITHIN_SECONDS))
        except TimeoutError:
            log.warning("The voice for %s is not ready. Its download goes on at the next spoken reply.", language)
        except Exception as error:  # the runtime's errors share no narrower base, and the text is still worth sending
            self._mute_until[language] = time.monotonic() + _RETRY_SECONDS
            log.warning("There is no voice for %s: %s", language, error if isinstance(error, OSError) else type(error))
