"""/secrets, and the other ways to ask for a sealed value without a model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.core import Callback, NotHandled, Turn, say
from bot.core.events import Searched
from bot.core.speaking import with_hidden_note
from bot.features.secrets import formatting
from bot.features.secrets.delivery import send_values
from bot.features.secrets.matching import best_matches, current, exact_matches
from bot.features.secrets.models import LabelledValue, SealedValue
from bot.features.secrets.service import SecretService
from bot.infra.keyring import KeyUnavailable
from memory.text.secrets import find_secrets
from memory.text.secrets.naming import names_a_credential
from memory.text.speech import is_request, seeks_knowledge

ONLY_ASKS = r"(?is)(?!keep\b|保存).*"

_KEEP = re.compile(r"(?is)(?:keep\b|保存)(?P<label>[^:：]*)[:：]?(?P<value>.*)")
_EARLIER = re.compile(r"(?is)(?:earlier\b|以前)(?P<words>.*)")
_LONGEST_QUESTION = 120

Matcher = Callable[[str, Sequence[SealedValue]], list[SealedValue]]


@dataclass
class SecretHandlers:
    service: SecretService

    async def command(self, turn: Turn, words: str) -> None:
        turn = turn.in_private_chat() if turn.concealed else turn
        if keep := _KEEP.fullmatch(words):
            return await turn.work.commit_and_finish(lambda: self._keep(turn, keep["label"], keep["value"]))
        visible, earlier = await self.service.visible_to(turn), _EARLIER.fullmatch(words)
        if chosen := best_matches(earlier["words"], visible) if earlier else best_matches(words, current(visible)):
            return send_values(turn, chosen, visible)
        heading = "secrets.none" if not visible else "secrets.no_such" if words else "secrets.here"
        text = turn.t(heading) if heading == "secrets.here" else with_hidden_note(turn, turn.t(heading))
        return say(turn.unlogged, formatting.labels(turn, text, current(visible)))

    def exact_question(self, turn: Turn, text: str) -> Callback | None:
        """Takes a message that holds only a value's label, since that needs no model."""
        is_asking = _may_ask_for_secret(text) and not is_request(text)  # A label may hold the words of a request.
        return partial(self._answer, turn, text, exact_matches) if is_asking else None

    def loose_question(self, turn: Turn, text: str) -> Callback | None:
        is_asking = _may_ask_for_secret(text) and (seeks_knowledge(text) or is_request(text))
        return partial(self._answer, turn, text, best_matches) if is_asking else None

    async def searched(self, search: Searched) -> bool:
        return await self._send_matching(search.turn, search.words, exact_matches)

    async def _answer(self, turn: Turn, text: str, matcher: Matcher) -> None:
        if not await self._send_matching(turn, text, matcher):
            raise NotHandled
        await turn.work.commit_and_finish()

    async def _send_matching(self, turn: Turn, words: str, matcher: Matcher) -> bool:
        visible = await self.service.visible_to(turn)
        send_values(turn, chosen := matcher(words, current(visible)), visible)
        return bool(chosen)

    async def _keep(self, turn: Turn, label: str, value: str) -> None:
        """Seals a value that does not look like a secret. The label is stored unencrypted, so it must not hold one."""
        if not (label.strip() and value.strip()) or find_secrets(label):
            return say(turn, turn.t("secrets.how"))
        try:
            given = LabelledValue(label=label, value=value.strip())
            return say(turn, formatting.sealed(turn, await self.service.seal(turn, turn.scope.room, [given])))
        except KeyUnavailable as error:
            return say(turn, turn.t("secrets.cannot_hold", cause=str(error)))


def _may_ask_for_secret(text: str) -> bool:
    """Whether the text may ask for a secret. One that states a secret never does, since code readers skip the gate."""
    return len(text) <= _LONGEST_QUESTION and names_a_credential(text) and not find_secrets(text)
