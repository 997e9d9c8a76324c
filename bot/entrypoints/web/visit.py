"""One request from someone who is signed in. No page takes a person's id to say whose things it shows."""

import hmac
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.core.container import Core
from bot.core.context import Asker
from bot.entrypoints.web.rendering import render, worded
from bot.features.web_access.service import Key, Keys
from memory import Scope

COOKIE = "kith_session"


@dataclass(frozen=True)
class Visit:
    asker: Asker
    session: Key
    form_token: str
    path: str

    @property
    def core(self) -> Core:
        return self.asker.core

    @property
    def scope(self) -> Scope:
        return self.asker.scope

    @property
    def keys(self) -> Keys:
        return Keys(self.core)

    def t(self, key: str, /, **values: object) -> str:
        return worded(self.asker.person.language, key, **values)

    async def page(self, template: str, **values: Any) -> Response:
        if self.session.notice:
            await self.keys.leave_notice(self.session, "")
        return render(template, self.asker.person.language, visit=self, asker=self.asker, **values)

    async def go(self, path: str, notice: str = "") -> Response:
        """After a form, so that reloading repeats nothing."""
        await self.keys.leave_notice(self.session, notice)
        return RedirectResponse(path, 303)


async def _visit(request: Request) -> Visit:
    token = request.cookies.get(COOKIE, "")
    opened = await Keys(request.app.state.core).open(token, "session")
    if opened is None:
        raise HTTPException(401)
    session, asker = opened
    request.state.language = asker.person.language
    form_token = hmac.new(token.encode(), b"form", "sha256").hexdigest()
    if request.method == "POST":
        given = str((await request.form()).get("form_token", ""))
        if not hmac.compare_digest(given.encode(errors="replace"), form_token.encode()):
            raise HTTPException(403)
    return Visit(asker, session, form_token, request.url.path)


Visitor = Annotated[Visit, Depends(_visit)]


async def _owner(visit: Visitor) -> Visit:
    if not visit.asker.is_owner:
        raise HTTPException(404)
    return visit


Owner = Annotated[Visit, Depends(_owner)]
