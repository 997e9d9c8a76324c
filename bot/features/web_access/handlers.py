"""/web"""

import asyncio

from bot.core.container import Core
from bot.core.plugin import ChatCommand, Feature
from bot.core.turn import Turn
from bot.entrypoints.web.serving import WEB_ADDRESS, address, is_loopback, serving
from bot.features.web_access.service import WEB_KEYS, Keys
from bot.infra.i18n import Markup, paragraphs

_OFF = ("off", "out", "关", "关闭", "退出")
_STARTS_WITHIN_SECONDS = 30


class SigningIn:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._keys = Keys(core)
        self._wanted_here, self._served_here = asyncio.Event(), asyncio.Event()
        self._here = ""

    def feature(self) -> Feature:
        return Feature(
            commands={"web": ChatCommand(self._command, atomic=False)},
            owned=[WEB_KEYS],
            collections=[WEB_ADDRESS],
            service=self._serve_once_wanted,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        if words.lower() in _OFF:
            turn.say(turn.t("web.all_closed"))
            return await turn.finish(lambda: self._keys.revoke(turn, "link", "session", "feed"))
        in_terminal = turn.to.platform == "terminal"
        root = await self._own_address() if in_terminal else await address(self._core)

        async def send_link() -> None:
            link = Markup(f"<{root}/enter/{await self._keys.issue(turn, 'link')}>")
            local = turn.t("web.only_local") if is_loopback(root) and not in_terminal else None
            turn.say(paragraphs(turn.t("web.link", link=link), local))

        return await turn.finish(send_link)

    async def _own_address(self) -> str:
        """`kith chat` may be all that runs, so it serves the page itself from the first time it is asked for."""
        self._wanted_here.set()
        await asyncio.wait_for(self._served_here.wait(), _STARTS_WITHIN_SECONDS)
        return self._here

    async def _serve_once_wanted(self) -> None:
        await self._wanted_here.wait()
        async with serving(self._core, "127.0.0.1", 0) as self._here:
            self._served_here.set()
            await asyncio.Future()
