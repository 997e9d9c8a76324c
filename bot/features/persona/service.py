"""Reading and changing the stored persona, a trait at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Room, Turn, UserContext
from bot.core.ports import SharedThing
from bot.core.prompts import BASE_SCOPE, PromptRequest, PromptSection
from bot.core.services.pages import PageService
from bot.core.services.shared.models import Fields, private_thing
from bot.core.turn import NotAllowed
from bot.features.persona.models import LONGEST, Character, trait_of
from bot.infra.models import Models
from memory import Scope
from memory.memory import Memory
from memory.pages import PERSONA, Page, PageLine, lines_of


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
        self, turn: Turn, trait: str, value: str, derived_from: Sequence[str], *, is_base: bool = False
    ) -> str | None:
        """Returns the value as it is stored, or None if it is too long. `is_base` sets the default for every place."""
        if len(value := " ".join(value.split())) > LONGEST:
            return None
        page = await self._with_trait(BASE_SCOPE if is_base else turn.scope, trait, value, derived_from)
        await self._write(turn, page, f"Change the persona's {trait}", f"{trait}: {value}", is_base=is_base)
        return value

    async def learn_trait(self, scope: Scope, trait: str, value: str, derived_from: Sequence[str]) -> None:
        page = await self._with_trait(scope, trait, " ".join(value.split()), derived_from)
        await self.page_service.write_unchecked(scope, [page], f"Change the persona's {trait}", by_kith=True)

    async def reset(self, turn: Turn, *, is_base: bool = False) -> None:
        await self._write(turn, Page(path=PERSONA), "Reset the persona", "", is_base=is_base)

    async def things(self, user: UserContext, room: Room, _: str) -> list[SharedThing]:
        return [await self.page_service.thing(user, room, Page(path=PERSONA))]

    async def read_default(self, turn: Turn, _: SharedThing) -> Fields:
        if not turn.is_owner:
            raise NotAllowed(turn.t("persona.owners_only"))
        return {"text": page.text if (page := await self.memory.pages.get(BASE_SCOPE, PERSONA)) else ""}

    async def write_default(self, _: Turn, __: SharedThing, fields: Fields) -> None:
        page = Page(path=PERSONA).with_lines(lines_of(fields["text"]))
        await self.page_service.write_unchecked(BASE_SCOPE, [page], "Undo a change")

    async def _with_trait(self, scope: Scope, trait: str, value: str, derived_from: Sequence[str]) -> Page:
        page = await self.memory.pages.get(scope, PERSONA) or Page(path=PERSONA)
        others = [line for line in page.lines if trait_of(line.text)[0] != trait]
        return page.with_lines(
            [*others, PageLine(text=f"- {trait}: {value}", derived_from=tuple(derived_from), own=True)]
        )

    async def _write(self, turn: Turn, page: Page, reason: str, now: str, *, is_base: bool) -> None:
        if is_base:
            thing = private_thing("default_persona")
            before = await self.read_default(turn, thing)
            await self.page_service.write_unchecked(BASE_SCOPE, [page], reason)
            await self.page_service.shared.record_fields(turn, thing, before, await self.read_default(turn, thing), now)
        else:
            await self.page_service.write(turn, [page], reason, "change" if page.lines else "clear", now)
