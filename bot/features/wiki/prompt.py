"""What a space's pages add to a prompt."""

from collections.abc import Sequence

from bot.core.context import Asker
from bot.core.plugin import Briefing, Feature
from bot.features.persona.models import BASE, Character
from bot.features.skills.prompt import skill_briefings
from bot.infra.models import Tier
from memory.pages import MEMORY, PERSONA, Page, PageLine
from memory.text.terms import terms

_MEMORY_CHARACTERS = 1200
_NOTE_CHARACTERS = 1500
_NOTES = 2


async def _brief(asker: Asker, text: str) -> list[Briefing]:
    pages = asker.core.memory.pages
    base, here = await pages.standing(BASE), await pages.standing(asker.scope)  # each may be on another shard
    personas = [page for page in (*base, *here) if page.path == PERSONA]
    briefings = [Briefing(Character.of(personas).account(asker), stable=True)]
    if not text or asker.core.models.tier is not Tier.FULL:
        return briefings
    said = set(terms(text[:2000]))
    for page in here:
        if page.path == MEMORY:
            lines = [line for line in page.lines if not set(page.outdated) & set(line.rests_on)]
            drawn_on = [line for line in lines if said & set(terms(line.text))]
            briefings.append(_quoted(asker, MEMORY, lines, drawn_on, _MEMORY_CHARACTERS))
    named = [page.path for page in here if page.kind == "note" and _names(said, page)][:_NOTES]
    for note in await pages.some(asker.scope, named) if named else ():
        briefings.append(_quoted(asker, f"The note on {note.title}", note.lines, note.lines, _NOTE_CHARACTERS))
    return [*briefings, *await skill_briefings(asker, text, [page for page in here if page.kind == "skill"])]


def _names(said: set[str], note: Page) -> bool:
    title = set(terms(note.title))
    return bool(title) and 2 * len(said & title) >= len(title)


def _quoted(asker: Asker, title: str, lines: Sequence[PageLine], drawn_on: Sequence[PageLine], size: int) -> Briefing:
    """What people wrote goes first, since the end may be cut. A room's pages hold other people's words."""
    ordered = sorted((line for line in lines if line.text and line.key != "#"), key=lambda line: not line.own)
    text = "\n".join(line.text for line in ordered)[:size]
    ids = tuple(dict.fromkeys(id for line in drawn_on for id in line.rests_on))
    return Briefing(f"{title}:\n{text}", rests_on=ids, untrusted=asker.room is not None) if text else Briefing("")


BRIEFING = Feature(briefing=_brief)
