"""Loading the skill that suits a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import UserContext
from bot.core.prompts import PromptRequest, PromptSection
from bot.features.skills.format import KEPT, folder_of, instructions_of, is_trial, path_of
from bot.infra.models import Models
from memory import Scope
from memory.memory import Memory
from memory.pages import Page
from memory.text.pieces import gist
from memory.text.terms import terms

_TAG = "skill:"  # A task's tag is this prefix and the name of the skill that suited the request.
_CLOSE_ENOUGH = 0.62
_SKILLS_HINTED = 3
_SHOWN_CHARACTERS = 6000


def skill_from_tags(tags: Sequence[str]) -> str | None:
    return next((tag.removeprefix(_TAG) for tag in tags if tag.startswith(_TAG)), None)


async def skills_in(memory: Memory, scope: Scope) -> list[Page]:
    """Returns the kept skills and those on trial, without their reference files."""
    return [page for page in await memory.pages.list(scope, "skills") if page.kind == "skill"]


def skill_prompt(page: Page) -> str:
    text = instructions_of(page)
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[:_SHOWN_CHARACTERS]}\n[The rest is left out. Read all of {page.path} with read_wiki.]"
    return f"Their skill “{page.title}” says how they want this done:\n{text}"


@dataclass
class SkillPrompt:
    memory: Memory
    models: Models

    async def sections(self, request: PromptRequest) -> list[PromptSection]:
        """Loads the closest skill, if the person has kept it. A skill is untrusted text, so it grants no permission."""
        user, text, skills = request.user, request.text, [page for page in request.pages if page.kind == "skill"]
        if not (text and skills and self.models.can.use_tools):
            return []
        ranked = await self._rank(text, skills)
        loaded = ranked[0][1].title if ranked[0][0] >= _CLOSE_ENOUGH else None
        others = [page.path for _, page in ranked if page.title != loaded and not is_trial(page)][:_SKILLS_HINTED]
        hint = [PromptSection(f"If one of these skills suits the request, read it with read_wiki: {', '.join(others)}")]
        return [*(await self._load(user, text, loaded) if loaded else ()), *(hint if others else ())]

    async def _load(self, user: UserContext, text: str, name: str) -> list[PromptSection]:
        pages = await self.memory.pages.list(user.scope, folder_of(name))
        kept = next((page for page in pages if page.path == path_of(name, KEPT)), None)
        if kept is None:
            return [PromptSection("", tag=_TAG + name)]
        references = [page for page in pages if page.kind != "skill"]
        sections = [PromptSection(skill_prompt(kept), shown=tuple(kept.sources), tag=_TAG + name, untrusted=True)]
        return [*sections, _references(text, references)] if references else sections

    async def _rank(self, text: str, skills: Sequence[Page]) -> list[tuple[float, Page]]:
        """Ranks the skills by whether the request names them, and by how close their descriptions are to it."""
        request_terms = set(terms(text[:2000]))
        vectors = await self.memory.encoder.embed([gist(text), *(gist(page.about or page.title) for page in skills)])

        def closeness(index: int) -> float:
            name = set(terms(skills[index].title.replace("-", " ")))
            name_overlap = len(name & request_terms) / max(len(name), 1)
            similarity = 0 if vectors is None else float(vectors[0] @ vectors[index + 1])
            return (0.7 if name_overlap == 1 else 0.25 * name_overlap) + similarity

        return sorted(((closeness(index), page) for index, page in enumerate(skills)), key=lambda pair: -pair[0])


def _references(text: str, pages: Sequence[Page]) -> PromptSection:
    """Shows the reference files nearest to the request, as far as they fit, and lists the paths of the rest."""
    request_terms, characters_left, texts, unread = set(terms(text[:2000])), _SHOWN_CHARACTERS, [], []
    for page in sorted(pages, key=lambda page: -len(request_terms & set(terms(f"{page.title} {page.text[:1000]}")))):
        if len(page.text) <= characters_left:
            characters_left -= len(page.text)
            texts.append(f"Its file {page.path}:\n{page.text}")
        else:
            unread.append(page.path)
    more = [f"The tool read_wiki (see find_tools) opens its other files: {', '.join(unread)}"] if unread else []
    sources = tuple(id for page in pages for id in page.sources)
    return PromptSection("\n".join([*texts, *more, "You cannot run its scripts."]), shown=sources, untrusted=True)
