"""Telling Kith what to keep, and who may see it."""

from functools import partial

from bot.core.container import Core
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn
from bot.features.memory.learning import announcer, follow_through
from bot.infra.i18n import paragraphs, shortened
from memory import Fact, NotFound, SecretRefused

_ROOM_BUTTONS = 4


class Changes:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._facts = core.memory.facts

    def feature(self) -> Feature:
        return Feature(
            commands={
                "remember": ChatCommand(self._remember, personal=False, atomic=False),
                "undo": ChatCommand(self._undo),
                "share": ChatCommand(self._share, atomic=False),
                "unshare": ChatCommand(self._unshare),
                "pin": ChatCommand(self._pin),
            },
            actions={"memory.share": Action(self._confirm_share)},
        )

    async def _remember(self, turn: Turn, text: str) -> None:
        turn = turn.privately() if turn.concealed else turn
        if not text:
            return turn.say(turn.t("memory.remember_what"))
        try:
            changes = await self._core.memory.remember(
                turn.scope, text, await turn.log("command", text), announcer(turn)
            )
        except SecretRefused:
            return turn.say(turn.t("memory.secret"))
        if not changes:
            turn.say(turn.t("memory.confirmed", new=text))
        elif turn is not turn.origin and turn.origin.room and changes[0].new:
            await self._offer_sharing(turn, changes[0].new)
        return None

    async def _undo(self, turn: Turn, _: str) -> None:
        change = await self._facts.undo(turn.origin.scope, partial(follow_through, turn.origin))
        if change is None:
            return turn.not_found(turn.t("memory.nothing_to_undo"))
        went = turn.t("memory.undone", text=change.old.text) if change.old else None
        return turn.say(paragraphs(went, turn.t("memory.holds_again", text=change.new.text) if change.new else None))

    async def _share(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "share"):
            await self._offer_sharing(turn, fact)

    async def _offer_sharing(self, turn: Turn, fact: Fact) -> None:
        """Words find a fact only roughly, so the person sees which one before any room does."""
        rooms = [turn.origin.room] if turn.origin.room else await turn.confirmed_rooms()
        choices = [
            Choice(
                turn.t("memory.share_with", room=shortened(room.title, 30)),
                "memory.share",
                {"fact": fact.id, "version": fact.version, "room": room.id},
            )
            for room in rooms[:_ROOM_BUTTONS]
        ]
        if choices:
            cancel = Choice(turn.t("turn.cancel"), "dismiss")
            turn.say(turn.t("memory.confirm_share", text=fact.text), *choices, cancel, rests_on=[fact.id])
        else:
            turn.say(turn.t("memory.no_rooms"))

    async def _confirm_share(self, turn: Turn, arguments: Arguments) -> None:
        try:
            if (await self._facts.get(turn.scope, arguments["fact"])).version != arguments["version"]:
                raise NotFound
            fact = await self._facts.share(turn.scope, arguments["fact"], arguments["room"])
        except NotFound:
            return turn.say(turn.t("memory.changed_since"))
        return turn.say(turn.t("memory.shared", text=fact.text))

    async def _unshare(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "unshare"):
            for room in fact.rooms:
                if turn.origin.scope.room in (None, room):
                    await self._facts.unshare(turn.scope, fact.id, room)
            turn.say(turn.t("memory.unshared", text=fact.text))

    async def _pin(self, turn: Turn, words: str) -> None:
        if fact := await self._find(turn, words, "pin"):
            fact = await self._facts.pin(turn.scope, fact.id, not fact.pinned)
            turn.say(turn.t("memory.pinned" if fact.pinned else "memory.unpinned", text=fact.text))

    async def _find(self, turn: Turn, words: str, command: str) -> Fact | None:
        found = await self._facts.find(turn.scope, words, 1) if words else []
        if not found:
            turn.not_found(turn.t("memory.no_such_fact") if words else turn.t("memory.which_fact", command=command))
        return found[0] if found else None
