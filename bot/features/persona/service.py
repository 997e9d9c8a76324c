"""Reading and changing the stored persona, a trait at a time."""

from collections.abc import Sequence

from bot.core.turn import Turn
from bot.features.persona.models import BASE, LONGEST, Character, trait_of
from bot.features.wiki.folders import mirror_soon
from bot.infra.i18n import Markup, shortened
from memory import Scope
from memory.pages import PERSONA, Page, PageLine


async def character_here(turn: Turn) -> Character:
    pages = turn.core.memory.pages
    return Character.of([page for scope in (BASE, turn.scope) if (page := await pages.get(scope, PERSONA))])


async def set_trait(turn: Turn, scope: Scope, trait: str, value: str, rests_on: Sequence[str]) -> Markup:
    pages, value = turn.core.memory.pages, shortened(value, LONGEST)
    page = await pages.get(scope, PERSONA) or Page(path=PERSONA)
    others = [line for line in page.lines if trait_of(line.text)[0] != trait]
    line = PageLine(text=f"- {trait}: {value}", rests_on=tuple(rests_on), own=True)
    await pages.commit(scope, [page.holding([*others, line])], f"Change the persona's {trait}")
    await mirror_soon(turn)
    return turn.t("persona.changed", trait=worded(turn, trait, value))


def worded(turn: Turn, trait: str, value: str) -> Markup:
    return turn.t("persona.trait", trait=turn.t(f"persona.{trait}"), value=value)
