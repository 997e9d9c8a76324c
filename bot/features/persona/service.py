"""Reading and changing the stored persona, a trait at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import UserContext
from bot.core.prompts import BASE_SCOPE, PromptRequest, PromptSection
from bot.core.services.pages import PageService
from bot.features.persona.models import LONGEST, Character, trait_of
from bot.infra.models import Models
from memory import Scope
from memory.memory import Memory
from memory.pages import PERSONA, Page, PageLine


@dataclass
class PersonaService:
    memory: Memory
    models: Models
    page_service: PageService

    async def character(self, user: UserContext) -> Character:
        scopes = (BASE_SCOPE, user.scope)
        return Character.of([page for scope in scopes if (page := await self.memory.pages.get(scope, PERSONA))])

    async def prompt_sections(self, request: PromptRequest) -> list[PromptSection]:
        pages = [page for page in (*request.base_pages, *request.pages) if page.path == PERSONA]
        character = Character.of(pages)
        text = character.as_instructions(request.user.settings, brief=not self.models.can.reason)
        return [PromptSection(text, stable=True, shown=tuple(id for page in pages for id in page.sources))]

    async def set_trait(self, scope: Scope, trait: str, value: str, derived_from: Sequence[str]) -> str | None:
        """Returns the value as it is stored, or None if it is too long."""
        if len(value := " ".join(value.split())) > LONGEST:
            return None
        page = await self.memory.pages.get(scope, PERSONA) or Page(path=PERSONA)
        others = [line for line in page.lines if trait_of(line.text)[0] != trait]
        line = PageLine(text=f"- {trait}: {value}", derived_from=tuple(derived_from), own=True)
        await self.page_service.write(scope, [page.with_lines([*others, line])], f"Change the persona's {trait}")
        return value

    async def reset(self, scope: Scope) -> None:
        await self.page_service.write(scope, [Page(path=PERSONA)], "Reset the persona")
