"""A visit is one request from someone who is signed in. Its session alone decides whose data a page shows."""

import asyncio
import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.core import Container, Question, Reply, Turn, UserContext
from bot.core.turn import NotAllowed
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.web.rendering import render, translate
from bot.entrypoints.web.secret_forms import check_for_secrets, seal_if_chosen
from bot.features.web_access.models import SentForm, WebKey
from bot.features.web_access.repository import SentFormRepository, WebKeyRepository
from bot.features.web_access.service import WebAccessService, derived_token
from bot.infra.jobs.job import opaque
from bot.runtime.data_changes.waiting import DataChangeWaiter
from memory import Scope
from memory.memory import Memory

COOKIE = "kith_session"

T = TypeVar("T")
Text = Annotated[str, Form(max_length=10_000, pattern=r"\S")]

_FORMS_KEPT = timedelta(hours=1)
_DUPLICATE_WAIT_SECONDS = 120


class SentTwice(Exception):
    def __init__(self, path: str) -> None:
        self.path = path  # The first submission redirected here.


@dataclass(frozen=True)
class Visit:
    user: UserContext
    session: WebKey
    form_token: str
    path: str
    container: Container
    secret: str = field(repr=False)  # This is the session's token.
    form: SentForm | None = None  # Only a POST has a form.
    sealed: str = ""  # This notice names the secrets that were taken out of the form and sealed.

    @property
    def scope(self) -> Scope:
        return self.user.scope

    @property
    def memory(self) -> Memory:
        return self.container[Memory]

    def get(self, service: type[T]) -> T:
        return self.container[service]

    def t(self, key: str, /, **values: object) -> str:
        return translate(self.user.person.language, key, **values)

    async def page(self, template: str, **values: Any) -> Response:
        if self.session.notice:
            await self.get(WebKeyRepository).set_notice(self.session, "")
        return render(template, self.user.person.language, visit=self, user=self.user, **values)

    async def go(self, path: str, notice: str = "", *, undoable: bool = False) -> Response:
        """Redirects after a form, so that a reload repeats nothing. The next page shows the notice."""
        step = opaque(self.form.id) if self.form and undoable else ""
        await self.get(WebKeyRepository).set_notice(self.session, f"{self.sealed}\n\n{notice}".strip(), step)
        if self.form:
            self.form.led_to = path
            await self.get(SentFormRepository).save(self.form, keep=_FORMS_KEPT)
        return RedirectResponse(path, 303)

    async def run(self, call: Callable[[Turn], Awaitable[T]], *, atomic: bool = True) -> T:
        """Calls a service, and returns its result once any erasure that it started is done."""
        step = self.form.id if self.form else ""
        result = await self.get(TurnFactory).run(
            self.user, lambda turn: call(replace(turn, own_step=step)), atomic=atomic
        )
        await self.get(DataChangeWaiter).finish(self.scope.person)
        return result

    async def confirm(self, path: str, *replies: Reply | str) -> Response:
        """Goes to `path`, and shows the replies there."""
        if any(isinstance(reply, Question) and reply.on_reply for reply in replies):
            replies = (*replies, self.user.t("web.answer_in_chat"))
        undoable = any(isinstance(reply, Reply) and reply.undoable for reply in replies)
        return await self.go(path, await self.get(TurnFactory).as_plain_text(self.user, *replies), undoable=undoable)


def web_access(request: Request) -> WebAccessService:
    container: Container = request.app.state.container
    return container[WebAccessService]


async def _visit(request: Request) -> AsyncIterator[Visit]:
    token = request.cookies.get(COOKIE, "")
    opened = await web_access(request).open(token, "session")
    if opened is None:
        raise HTTPException(401)
    session, user = opened
    request.state.language = user.person.language
    await request.app.state.container[DataChangeWaiter].wait(user.person.id)
    # The token ends differently on each page, which tells a form that is sent again from one that is filled in again.
    proof = derived_token(token, "form")
    visit = Visit(user, session, proof + secrets.token_hex(8), request.url.path, request.app.state.container, token)
    if request.method != "POST":
        yield visit
        return
    fields = await request.form()
    sent_proof = str(fields.get("form_token", ""))[: len(proof)]
    if not hmac.compare_digest(sent_proof.encode(errors="replace"), proof.encode()):
        raise HTTPException(403)
    values = [
        (name, value if isinstance(value, str) else (value.filename, value.size))
        for name, value in fields.multi_items()
    ]
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    if visit.path != "/chat":  # A chat message is checked for secrets in its turn.
        visit = replace(visit, user=await check_for_secrets(visit.container, user, visit.path, texts))
    form = SentForm(id=derived_token(token, repr([visit.path, values])), person=user.person.id)
    await _claim(visit, form)
    try:
        yield replace(visit, form=form, sealed=await seal_if_chosen(visit.container, user, texts))
    finally:
        if not form.led_to:  # The form changed nothing, so it may be sent again.
            await visit.get(SentFormRepository).delete(form)


async def _claim(visit: Visit, form: SentForm) -> None:
    """Claims the form. If it was already submitted, this waits for that to end and raises `SentTwice`."""
    forms = visit.get(SentFormRepository)
    for _ in range(_DUPLICATE_WAIT_SECONDS * 5):
        if await forms.claim(form, _FORMS_KEPT):
            return
        if (first := await forms.get(form.person, form.id)) and first.led_to:
            session = await visit.get(WebKeyRepository).get(form.person, visit.session.id)
            if session and not session.notice and first.led_to != "/chat":  # The first notice has been shown.
                await visit.get(WebKeyRepository).set_notice(session, visit.t("web.done_already"))
            raise SentTwice(first.led_to)
        await asyncio.sleep(0.2)
    raise HTTPException(503)


# Someone who has left their last room may still do what they may in the chat: export, erase and stop reminders.
VisitorOrLeaver = Annotated[Visit, Depends(_visit, scope="function")]


async def _not_left(visit: VisitorOrLeaver) -> Visit:
    if visit.user.person.left:
        raise NotAllowed(visit.user.t("turn.left"))
    return visit


Visitor = Annotated[Visit, Depends(_not_left)]


async def _owner(visit: Visitor) -> Visit:
    if not visit.user.is_owner:
        raise HTTPException(404)
    return visit


Owner = Annotated[Visit, Depends(_owner)]
