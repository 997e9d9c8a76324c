"""/forget and its buttons."""

from dataclasses import dataclass

from bot.core import Turn, say, say_not_found
from bot.core.services.data_changes.models import RoomErasure
from bot.features.memory.erasure_formatting import confirm_erasure, confirm_everything, erased
from bot.features.memory.forgetting import ErasureOffer, ForgettingService
from bot.features.memory.models import Erase, EraseEverything, PreviewErasure
from memory import Erasure, NotFound

_EVERYTHING = ("everything", "all", "me", "everything about me", "全部", "一切", "所有", "我的一切", "关于我的一切")


@dataclass
class ErasureHandlers:
    service: ForgettingService

    async def forget(self, turn: Turn, words: str) -> None:
        if not words:
            say(turn, turn.t("memory.forget_what"))
        elif not await self.ask_to_confirm(turn, words):
            say_not_found(turn, turn.t("memory.nothing_to_forget"))

    async def ask_to_confirm(self, turn: Turn, words: str) -> bool:
        """Shows the person in private what would be erased. Returns False if nothing matches."""
        private = turn.in_private_chat().unlogged
        if words.lower() in _EVERYTHING:
            say(private, confirm_everything(private, await self.service.offer_everything(private)))
            return True
        if offer := await self.service.offer(private, words, turn.derived_from, turn.origin.room):
            _show(private, offer)
        return offer is not None

    async def preview_with_fact(self, turn: Turn, button: PreviewErasure) -> None:
        try:
            _show(turn, ErasureOffer(await self.service.preview(turn, button.words, [button.fact])))
        except NotFound:
            say(turn, turn.t("memory.changed_since"))

    async def erase(self, turn: Turn, button: Erase) -> None:
        checked = await self.service.recheck(turn, button, button.others)
        if isinstance(checked, ErasureOffer):
            _show(turn, checked)
        else:
            await turn.work.commit_and_finish(lambda: self._erase(turn, checked, button.delete_messages, button.others))

    async def erase_everything(self, turn: Turn, button: EraseEverything) -> None:
        await self._erase(turn, None, button.delete_messages)

    async def _erase(
        self, turn: Turn, erasure: Erasure | None, delete_messages: bool, others: RoomErasure | None = None
    ) -> None:
        """Starts the erasure. The confirmation is said first, so that it waits until the erasure is done."""
        say(turn, erased(turn, everything=erasure is None, deletes_messages=delete_messages))
        await self.service.forget(turn, erasure, delete_messages, others)


def _show(turn: Turn, offer: ErasureOffer) -> None:
    for reply in confirm_erasure(turn, offer):
        say(turn, reply)
