"""Reading and changing the stored persona, a trait at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Turn, UserContext, say
from bot.core.prompts import BASE_SCOPE, PromptRequest, PromptSection
from bot.core.services.pages import PageService
from bot.features.persona.models import LONGEST, Character, trait_of
from bot.infra.i18n import Markup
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

    async def set_trait(
        self, user: UserContext, scope: Scope, trait: str, value: str, derived_from: Sequence[str]
    ) -> Markup:
        """Returns what to tell the person."""
        if len(value := " ".join(value.split())) > LONGEST:
            return user.t("persona.too_long", limit=LONGEST)
        page = await self.memory.pages.get(scope, PERSONA) or Page(path=PERSONA)
        others = [line for line in page.lines if trait_of(line.text)[0] != trait]
        line = PageLine(text=f"- {trait}: {value}", derived_from=tuple(derived_from), own=True)
        await self.page_service.write(scope, [page.holding([*others, line])], f"Change the persona's {trait}")
        return user.t("persona.changed", trait=trait_line(user, trait, value))

    async def reset(self, turn: Turn, scope: Scope) -> None:
        await self.page_service.write(scope, [Page(path=PERSONA)], "Reset the persona")
        say(turn, turn.t("persona.reset"))


def trait_line(user: UserContext, trait: str, value: str) -> Markup:
    return user.t("persona.trait", trait=user.t(f"persona.{trait}"), value=value)
