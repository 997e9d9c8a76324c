"""Letting people and rooms in, and what Kith hears there."""

from functools import partial

from adapters.events import Place
from bot.core.container import Core
from bot.core.plugin import Arguments, ChatCommand, Deed, Feature
from bot.core.turn import Turn
from bot.features.accounts.linking import Linking
from bot.features.accounts.repository import Grant, TooManyAttempts, code_in

_ON, _OFF = ("on", "yes", "开", "开启"), ("off", "no", "关", "关闭")


class Access:
    def __init__(self, core: Core, linking: Linking) -> None:
        self._core = core
        self._linking = linking

    def feature(self) -> Feature:
        return Feature(
            commands={
                "start": ChatCommand(self._start),
                "link": ChatCommand(self._link),
                "invite": ChatCommand(self._invite, personal=False),
                "listen": ChatCommand(self._listen, personal=False, atomic=False),
            },
            shortcut=self._bare_code,
        )

    async def use_grant(self, turn: Turn, grant: Grant) -> None:
        if grant.purpose == "link":
            return await self._linking.propose(turn, grant)
        if grant.purpose == "owner":
            await self._core.people.update(turn.person, paired=True)
            await self._core.codes.revoke(purpose="owner")
            turn.say(turn.t("people.now_owner"))
        return turn.say(turn.t("people.welcome", name=turn.person.name))

    def _bare_code(self, turn: Turn, text: str) -> Deed | None:
        return partial(turn.command, "start", text) if code_in(text) and turn.room is None else None

    async def _start(self, turn: Turn, code: str) -> None:
        if code:
            await self._redeem(turn, code)
        else:
            turn.say(turn.t("people.welcome", name=turn.person.name))

    async def _link(self, turn: Turn, words: str) -> None:
        if words.lower() in _OFF:
            await self._linking.unlink(turn)
        elif words:
            await self._redeem(turn, words)
        else:
            code = await self._core.codes.issue("link", turn.person.id, turn.account)
            turn.say(turn.t("people.link_code", command=f"/link {code}"))

    async def _redeem(self, turn: Turn, code: str) -> None:
        try:
            grant = await self._core.codes.redeem(code, turn.account)
        except TooManyAttempts:
            return turn.say(turn.t("people.too_many_codes"))
        return await self.use_grant(turn, grant) if grant else turn.not_found(turn.t("people.wrong_code"))

    async def _invite(self, turn: Turn, arguments: str) -> None:
        words = arguments.lower().split()
        admitted = not any(word in _OFF for word in words)
        if not turn.is_owner:
            turn.say(turn.t("people.owners_only"))
        elif "workspace" in words or "server" in words:
            await self._admit_workspace(turn, admitted)
        elif turn.room and "person" not in words:
            changes: Arguments = {"admitted": admitted, "listening": turn.room.listening and admitted}
            await self._core.rooms.save(turn.room.model_copy(update=changes))
            turn.say(turn.t("people.room_admitted" if admitted else "people.room_closed"))
        elif admitted:
            code = await self._core.codes.issue("invite", turn.person.id)
            turn.privately().say(turn.t("people.invitation", code=code))
        else:
            await self._core.codes.revoke(purpose="invite")
            turn.say(turn.t("people.invitations_revoked"))

    async def _admit_workspace(self, turn: Turn, admitted: bool) -> None:
        if isinstance(turn.to, Place) and turn.to.workspace:
            await self._core.rooms.admit_workspace(turn.to, admitted)
            turn.say(turn.t("people.workspace_admitted" if admitted else "people.workspace_closed"))
        else:
            turn.say(turn.t("people.no_workspace"))

    async def _listen(self, turn: Turn, arguments: str) -> None:
        room, wanted = turn.room, arguments.lower()
        if room is None:
            turn.say(turn.t("people.listen_in_private"))
        elif wanted not in _ON + _OFF:
            turn.say(turn.t("people.is_listening" if room.listening else "people.is_not_listening"))
        elif not await turn.administers(room):
            turn.say(turn.t("people.admins_only"))
        else:
            changes: Arguments = {"listening": wanted in _ON}
            if turn.is_owner and wanted in _ON:
                changes["admitted"] = True
            turn.say(turn.t("people.listening" if wanted in _ON else "people.not_listening", name=turn.person.name))
            await turn.finish(lambda: self._core.rooms.save(room.model_copy(update=changes)))
