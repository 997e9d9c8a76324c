"""Loading the skill that suits a request."""

from collections.abc import Sequence

from bot.core.context import Asker
from bot.core.plugin import Briefing
from bot.features.skills.format import KEPT, folder_of, instructions_of, path_of
from memory.pages import Page
from memory.text.terms import gist, terms

MARK = "skill:"  # in a reply's `rests_on`, before the name of the skill that suited it
_CLOSE_ENOUGH = 0.62
_SHOWN_CHARACTERS = 6000


def skill_in(rests_on: Sequence[str]) -> str | None:
    return next((id.removeprefix(MARK) for id in rests_on if id.startswith(MARK)), None)


async def skills_here(asker: Asker) -> list[Page]:
    """Those kept and those on trial, without their reference files."""
    return [page for page in await asker.core.memory.pages.list(asker.scope, "skills") if page.kind == "skill"]


def worded(page: Page) -> str:
    return f"Their skill “{page.title}” says how they want this done:\n{instructions_of(page)[:_SHOWN_CHARACTERS]}"


async def suited(asker: Asker, text: str, skills: Sequence[Page]) -> str | None:
    """The name of the skill that the request names, or whose description is close to it."""
    if not skills:
        return None
    said = set(terms(text[:2000]))
    vectors = await asker.core.memory.encoder.embed([gist(text), *(gist(page.about or page.title) for page in skills)])

    def closeness(place: int) -> float:
        name = set(terms(skills[place].title.replace("-", " ")))
        named = len(name & said) / max(len(name), 1)
        return (0.7 if named == 1 else 0.25 * named) + (
            float(vectors[0] @ vectors[place + 1]) if vectors is not None else 0
        )

    best = max(range(len(skills)), key=closeness)
    return skills[best].title if closeness(best) >= _CLOSE_ENOUGH else None


async def skill_briefings(asker: Asker, text: str, skills: Sequence[Page]) -> list[Briefing]:
    """Only a version that the person has kept is followed. It is untrusted text, so it grants no permission."""
    if (name := await suited(asker, text, skills)) is None:
        return []
    pages = await asker.core.memory.pages.list(asker.scope, folder_of(name))
    kept = next((page for page in pages if page.path == path_of(name, KEPT)), None)
    if kept is None:
        return [Briefing("", rests_on=(MARK + name,))]
    references = [page for page in pages if page.kind != "skill"]
    briefings = [Briefing(worded(kept), rests_on=(MARK + name, *kept.rests_on), untrusted=True)]
    return [*briefings, _references(text, references)] if references else briefings


def _references(text: str, pages: Sequence[Page]) -> Briefing:
    """Those nearest to the request are shown, as far as they fit. The rest are only named."""
    said, room, shown, named = set(terms(text[:2000])), _SHOWN_CHARACTERS, [], []
    for page in sorted(pages, key=lambda page: -len(said & set(terms(f"{page.title} {page.text[:1000]}")))):
        if len(page.text) <= room:
            room -= len(page.text)
            shown.append(f"Its file {page.path}:\n{page.text}")
        else:
            named.append(page.path)
    more = [f"The tool read_wiki (see find_tools) opens its other files: {', '.join(named)}"] if named else []
    rests_on = tuple(dict.fromkeys(id for page in pages for id in page.rests_on))
    return Briefing("\n".join([*shown, *more, "You cannot run its scripts."]), rests_on=rests_on, untrusted=True)
