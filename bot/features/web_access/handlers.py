"""/web"""

from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.core import Turn, say
from bot.core.phrases import OFF_WORDS
from bot.features.web_access.service import WebAccessService
from bot.infra.http import is_loopback
from bot.infra.i18n import Markup, paragraphs

_OFF = (*OFF_WORDS, "out", "退出")


@dataclass
class WebAccessHandlers:
    service: WebAccessService

    async def command(self, turn: Turn, words: str) -> None:
        if words.lower() in _OFF:
            say(turn, turn.t("web.all_closed"))
            return await turn.work.commit_and_finish(lambda: self.service.revoke_every(turn, "link", "session", "feed"))
        serve_locally = self.service.serve_locally if turn.to.platform == "terminal" else None
        root = await (serve_locally or self.service.base_url)()

        async def send_link() -> None:
            link = Markup(f"<{root}/enter/{await self.service.issue(turn, 'link')}>")
            unreachable = is_loopback(urlsplit(root).hostname) and not serve_locally
            say(turn, paragraphs(turn.t("web.link", link=link), turn.t("web.only_local") if unreachable else None))

        return await turn.work.commit_and_finish(send_link)
