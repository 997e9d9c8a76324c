"""What MEMORY.md and the topic notes add to a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core import UserContext
from bot.core.prompts import PromptRequest, PromptSection
from bot.features.wiki.models import RoomNote
from bot.features.wiki.room_notes import RoomNotes
from bot.infra.models import Models
from memory import NotFound
from memory.memory import Memory
from memory.pages import MEMORY, Page, PageLine
from memory.pages.types import CORRECTS
from memory.text.pieces import gist
from memory.text.terms import terms

_MEMORY_CHARACTERS = 1200
_NOTE_CHARACTERS = 1500
_NOTES = 2
_COMPARED_IN_MEANING = 300
_CUT = "\n[The rest is left out. read_wiki gives all of it.]"


@dataclass
class WikiPrompt:
    memory: Memory
    models: Models
    other_rooms: RoomNotes

    async def sections(self, request: PromptRequest) -> list[PromptSection]:
        user, text, pages, sections = request.user, request.text, request.pages, list[PromptSection]()
        if not text or not self.models.can.use_tools:
            return []
        message_terms = set(terms(text[:2000]))
        for page in pages:
            if page.path == MEMORY:
                lines = list(await self.other_rooms.attributed(user, user.room, page))
                lines = [line for line in lines if not set(page.outdated) & set(line.derived_from)]
                lines = [line for line in lines if not await self._is_ended_correction(user, line)]
                matching = [line for line in lines if message_terms & set(terms(line.text))]
                sections.append(replace(_section(MEMORY, lines, matching, _MEMORY_CHARACTERS), lasting=True))
        best = await self._best_notes(text, message_terms, [page for page in pages if page.kind == "note"])
        own = await self.memory.pages.some(user.scope, [page.path for page in best]) if best else ()
        notes = [(user.room, note, "") for note in own]
        notes += [(one.room, one.page, f", in {one.room.title}") for one in await self._named(request, message_terms)]
        for room, note, where in notes:
            lines = list(await self.other_rooms.attributed(user, room, note))
            matching = [line for line in lines if message_terms & set(terms(f"{note.title} {line.text}"))]
            sections.append(_section(f"The note on {note.title}{where}", lines, matching, _NOTE_CHARACTERS))
        return sections

    async def _named(self, request: PromptRequest, message_terms: set[str]) -> list[RoomNote]:
        """Returns other rooms' notes whose titles the message touches. The model finds the rest with `read_wiki`."""

        def overlap(note: RoomNote) -> int:
            return len(message_terms & set(terms(note.page.title)))

        notes = await self.other_rooms.among(request.user, request.rooms)
        best = sorted(filter(overlap, notes), key=overlap, reverse=True)[:_NOTES]
        return [await self.other_rooms.read(request.user, note) for note in best]

    async def _is_ended_correction(self, user: UserContext, line: PageLine) -> bool:
        """Whether it is a reworded claim that has since been undone or replaced. Its line waits for a dream."""
        if not line.key.startswith(CORRECTS):
            return False
        try:
            versions = await self.memory.facts.history(user.scope, line.key.removeprefix(CORRECTS))
        except NotFound:
            return False
        stated = [fact for fact in versions if any(source.entry in line.derived_from for source in fact.sources)]
        return bool(stated) and not any(fact.live for fact in stated)

    async def _best_notes(self, text: str, message_terms: set[str], notes: Sequence[Page]) -> Sequence[Page]:
        """Picks notes by how much of their title the message has, and by how close the two are in meaning."""
        if len(notes) <= _NOTES:
            return notes
        notes = sorted(notes, key=lambda note: -len(message_terms & set(terms(note.title))))[:_COMPARED_IN_MEANING]
        vectors = await self.memory.encoder.embed([gist(text), *(note.title for note in notes)])

        def closeness(index: int) -> float:
            title = set(terms(notes[index].title))
            meaning = 0 if vectors is None else float(vectors[0] @ vectors[index + 1])
            return len(message_terms & title) / max(len(title), 1) + meaning

        return [notes[index] for index in sorted(range(len(notes)), key=closeness, reverse=True)[:_NOTES]]


def _section(title: str, lines: Sequence[PageLine], matching: Sequence[PageLine], size: int) -> PromptSection:
    """Returns the lines as a section of the prompt. What people wrote goes first, since the end may be cut."""
    ordered = sorted((line for line in lines if line.text and line.key != "#"), key=lambda line: not line.own)
    text = "\n".join(line.text for line in ordered)
    text = text if len(text) <= size else text[:size] + _CUT
    shown = tuple(id for line in ordered if line.text[:40] in text for id in (*line.derived_from, *line.shown))
    recalled = tuple(id for line in matching for id in line.derived_from)
    untrusted = any(line.untrusted for line in ordered)
    return PromptSection(text and f"{title}:\n{text}", shown=shown, recalled=recalled, untrusted=untrusted)
