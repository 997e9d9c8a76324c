"""/persona: showing and changing who Kith is here."""

import re
from dataclasses import dataclass

from bot.core import Phrases, Reply, Turn, log_message, say
from bot.core.formatting import LISTED_VERSIONS, page_history
from bot.core.services.pages import PageService
from bot.features.persona.formatting import trait_line, trait_set
from bot.features.persona.models import TRAITS, AcceptTrait
from bot.features.persona.service import PersonaService
from bot.infra.i18n import bullets, paragraphs
from bot.infra.models import Models
from memory.memory import Memory
from memory.pages import PERSONA
from memory.text.titles import split_version

PERSONA_PHRASES = Phrases(
    (r"show(?: me)? your persona|what(?:'s| is) your persona|看看你的人设", ""),
    (
        r"(?:from now on,? )?(?:call yourself|your name is now"
        r"|i(?:'ll| will) call you(?= (?-i:[A-Z]))"
        r"(?! (?:\w+day|tomorrow|tonight|later|back)\b)) (\w{2,30})",
        r"name \1",
    ),
    (r"以后(?:你就?叫|我就?叫你)(\w{1,6}?)吧?", r"name \1"),
    (r"who are you|what(?:'s| is) your name|你是谁|你叫什么(?:名字)?", ""),
)

_ALIASES = {"名字": "name", "背景": "background", "说话": "speech", "语气": "speech", "性格": "temperament"}
_ALIASES |= {"关系": "relationship", "tone": "speech", "style": "speech"}
_WORDS = re.compile(
    rf"(base\s+|默认\s*)?(?:(history|reset|revert|{'|'.join([*TRAITS, *_ALIASES])})(?:[\s:：=]+|$))?(.*)",
    re.I | re.DOTALL,
)


@dataclass
class PersonaHandlers:
    service: PersonaService
    page_service: PageService
    models: Models
    memory: Memory

    async def command(self, turn: Turn, words: str) -> None:
        match = _WORDS.fullmatch(words)
        assert match
        is_base, verb, value = bool(match[1]), (match[2] or "speech").lower(), match[3].strip()
        verb = _ALIASES.get(verb, verb)
        if is_base and not turn.is_owner:
            say(turn, turn.t("persona.owners_only"))
        elif verb == "history":
            history = await self.memory.pages.history(turn.scope, PERSONA, LISTED_VERSIONS + 1)
            say(turn, page_history(turn, history, await self.page_service.authors(turn, history)))
        elif verb == "revert" and not is_base:
            if page := await self.page_service.revert(turn, PERSONA, split_version(words)[1]):
                say(turn, turn.t("wiki.reverted", title=page.title, version=page.version))
            else:
                say(turn, turn.t("wiki.no_version"))
        elif verb == "reset":
            await self.service.reset(turn, is_base=is_base)
            say(turn, Reply(turn.t("persona.reset"), undoable=True))
        elif value and verb in TRAITS:
            await log_message(turn, "command", f"/persona {words}")
            stored = await self.service.set_trait(
                turn, verb, value, [] if is_base else turn.derived_from, is_base=is_base
            )
            say(turn, trait_set(turn, verb, stored))
        else:
            character = await self.service.character(turn)
            lines = [trait_line(turn, trait, text) for trait in TRAITS if (text := getattr(character, trait))]
            able = turn.t(f"persona.able_{self.models.tier}")
            say(turn, paragraphs(bullets(lines), able, turn.t("persona.how")))

    async def accept(self, turn: Turn, chosen: AcceptTrait) -> None:
        stored = await self.service.set_trait(turn, chosen.trait, chosen.value, chosen.derived_from)
        say(turn, trait_set(turn, chosen.trait, stored))
