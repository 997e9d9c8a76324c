"""One request from someone who is signed in. No page takes a person's id to say whose things it shows."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.core import Container, DataChangeWaiter, Turn, TurnFactory, UserContext
from bot.entrypoints.web.rendering import render, worded
from bot.features.web_access.models import WebKey
from bot.features.web_access.repository import WebKeyRepository
from bot.features.web_access.service import WebAccessService
from memory import Scope
from memory.memory import Memory

COOKIE = "kith_session"

T = TypeVar("T")


@dataclass(frozen=True)
class Visit:
    user: UserContext
    session: WebKey
    form_token: str
    path: str
    container: Container

    @property
    def scope(self) -> Scope:
        return self.user.scope

    @property
    def memory(self) -> Memory:
        return self.container[Memory]

    def get(self, service: type[T]) -> T:
        return self.container[service]

    def t(self, key: str, /, **values: object) -> str:
        return worded(self.user.person.language, key, **values)

    async def page(self, template: str, **values: Any) -> Response:
        if self.session.notice:
            await self.get(WebKeyRepository).set_notice(self.session, "")
        return render(template, self.user.person.language, visit=self, user=self.user, **values)

    async def go(self, path: str, notice: str = "") -> Response:
        """After a form, so that reloading repeats nothing."""
        await self.get(WebKeyRepository).set_notice(self.session, notice)
        return RedirectResponse(path, 303)

    async def act(self, path: str, call: Callable[[Turn], Awaitable[object]], *, atomic: bool = True) -> Response:
        """Call a service, then go to `path` and show there what it said."""
        said = await self.get(TurnFactory).run_inline(self.user, call, atomic=atomic)
        await self.get(DataChangeWaiter).finish(self.scope.person)
        return await self.go(path, said)


def web_access(request: Request) -> WebAccessService:
    container: Container = request.app.state.container
    return container[WebAccessService]


async def _visit(request: Request) -> Visit:
    token = request.cookies.get(COOKIE, "")
    opened = await web_access(request).open(token, "session")
    if opened is None:
        raise HTTPException(401)
    session, user = opened
    request.state.language = user.person.language
    await request.app.state.container[DataChangeWaiter].wait(user.person.id)
    form_token = hmac.new(token.encode(), b"form", "sha256").hexdigest()
    if request.method == "POST":
        given = str((await request.form()).get("form_token", ""))
        if not hmac.compare_digest(given.encode(errors="replace"), form_token.encode()):
            raise HTTPException(403)
    return Visit(user, session, form_token, request.url.path, request.app.state.container)


Visitor = Annotated[Visit, Depends(_visit)]


async def _owner(visit: Visitor) -> Visit:
    if not visit.user.is_owner:
        raise HTTPException(404)
    return visit


Owner = Annotated[Visit, Depends(_owner)]
