"""/persona: showing and changing who Kith is here."""

import re
from typing import Literal

from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Input, Permission, tool
from bot.core.turn import Turn
from bot.features.persona.models import BASE, TRAITS
from bot.features.persona.reflection import reflect
from bot.features.persona.service import character_here, set_trait, worded
from bot.features.wiki.folders import mirror_soon
from bot.features.wiki.handlers import revert, show_history
from bot.infra.i18n import bullets, paragraphs
from memory.pages import PERSONA, Page

_ALIASES = {"名字": "name", "背景": "background", "说话": "speech", "语气": "speech", "性格": "temperament"}
_ALIASES |= {"关系": "relationship", "tone": "speech", "style": "speech"}
_WORDS = re.compile(
    rf"(base\s+|默认\s*)?(?:(history|reset|revert|{'|'.join([*TRAITS, *_ALIASES])})(?:[\s:：=]+|$))?(.*)",
    re.I | re.DOTALL,
)


class ChangePersona(Input):
    """Change your own name, background, habits of speech or temperament here, when the person asks you to."""

    trait: Literal["name", "background", "speech", "temperament"]
    value: str


class Persona:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pages = core.memory.pages

    def feature(self) -> Feature:
        tools = [tool("change_persona", ChangePersona, self._change_tool, Permission.CHANGE)]
        return Feature(
            commands={"persona": ChatCommand(self._command, personal=False)},
            actions={"persona.accept": Action(self._accept)},
            shortcut=shortcut_for(
                "persona",
                (r"show(?: me)? your persona|what(?:'s| is) your persona|看看你的人设", ""),
                (
                    r"(?:from now on,? )?(?:call yourself|your name is now"
                    r"|i(?:'ll| will) call you(?= (?-i:[A-Z]))"
                    r"(?! (?:\w+day|tomorrow|tonight|later|back)\b)) (\w{2,30})",
                    r"name \1",
                ),
                (r"以后(?:你就?叫|我就?叫你)(\w{1,6}?)吧?", r"name \1"),
                without_tools=[(r"who are you|what(?:'s| is) your name|你是谁|你叫什么(?:名字)?", "")],
            ),
            tools=lambda _: tools,
            on_idle=reflect,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        said = _WORDS.fullmatch(words)
        assert said
        verb, value = (said[2] or "speech").lower(), said[3].strip()
        verb, scope = _ALIASES.get(verb, verb), BASE if said[1] else turn.scope
        if said[1] and not turn.is_owner:
            turn.say(turn.t("persona.owners_only"))
        elif verb == "history":
            await show_history(turn, PERSONA)
        elif verb == "revert" and not said[1]:
            await revert(turn, PERSONA, int(value) if re.fullmatch(r"[0-9]{1,6}", value) else None)
        elif verb == "reset":
            await self._pages.commit(scope, [Page(path=PERSONA)], "Reset the persona")
            await mirror_soon(turn)
            turn.say(turn.t("persona.reset"))
        elif value and verb in TRAITS:
            await turn.log("command", f"/persona {words}")
            turn.say(await set_trait(turn, scope, verb, value, [] if said[1] else turn.rests_on))
        else:
            character = await character_here(turn)
            lines = [worded(turn, trait, told) for trait in TRAITS if (told := getattr(character, trait))]
            able = turn.t(f"persona.able_{self._core.models.tier}")
            turn.say(paragraphs(bullets(lines), able, turn.t("persona.how")))

    async def _accept(self, turn: Turn, arguments: Arguments) -> None:
        turn.say(await set_trait(turn, turn.scope, arguments["trait"], arguments["value"], arguments["rests_on"]))

    async def _change_tool(self, call: Call, given: ChangePersona) -> str:
        async def change() -> str:
            turn = call.turn
            turn.say(text := await set_trait(turn, turn.scope, given.trait, given.value, turn.rests_on), rests_on=[])
            return SHOWN + text

        return await call.once(change)
