"""/web, and the model's tool for the same."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

from bot.core import ToolContext, ToolInput, ToolResult, Turn, UserContext, say
from bot.core.phrases import OFF_WORDS
from bot.core.services.shared.service import SharedThingService
from bot.features.web_access.service import WebAccessService
from bot.infra.http import is_loopback
from bot.infra.i18n import Markup, paragraphs

_OFF = (*OFF_WORDS, "out", "退出")


class WebPageAccess(ToolInput):
    """Send them a link that signs them in to their web page, or end all their sign-ins and calendar feeds."""

    action: Literal["link", "sign_out"]


@dataclass
class WebAccessHandlers:
    service: WebAccessService
    shared: SharedThingService

    async def command(self, turn: Turn, words: str) -> None:
        change = await self._prepare(turn, signs_out=words.lower() in _OFF)

        async def answer() -> None:
            say(turn, await change())

        await turn.work.commit_and_finish(answer)

    async def tool(self, call: ToolContext, given: WebPageAccess) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged
        change = await self._prepare(turn, signs_out=given.action == "sign_out")

        async def answer() -> ToolResult:
            return call.show_in(turn, await change())

        return await call.commit(answer)

    async def _prepare(self, user: Turn, *, signs_out: bool) -> Callable[[], Awaitable[Markup]]:
        """Returns what is left to do in a transaction. In a terminal it first starts the page's server."""
        if signs_out:
            return partial(self._sign_out, user)
        serve_locally = self.service.serve_locally if user.to.platform == "terminal" else None
        root = await (serve_locally or self.service.base_url)()
        return partial(self._link, user, root, is_loopback(urlsplit(root).hostname) and not serve_locally)

    async def _sign_out(self, user: Turn) -> Markup:
        await self.service.revoke_every(user, "link", "session", "feed")
        await self.shared.record_irreversible(user, "sign_out")
        return user.t("web.all_closed")

    async def _link(self, user: UserContext, root: str, is_only_local: bool) -> Markup:
        link = Markup(f"<{root}/enter/{await self.service.issue(user, 'link')}>")
        return paragraphs(user.t("web.link", link=link), user.t("web.only_local") if is_only_local else None)
