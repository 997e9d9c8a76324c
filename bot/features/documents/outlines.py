"""The job that embeds a saved document's passages, and has a model improve the outline that rules gave it."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core import Turn
from bot.features.documents.models import IndexDocument
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Entity, NotFound
from memory.documents import Outline, Part, Saved
from memory.documents.splitting import skim
from memory.memory import Memory
from memory.text.normalization import plain

_SHOWN_PASSAGES = 20
_SHOWN_TOPICS = 60
_MOST_ITEMS = 6


class ModelOutline(BaseModel):
    summary: str = ""
    topic: list[str] = []
    points: list[str] = []
    entities: list[Entity] = []


@dataclass
class DocumentIndexer:
    memory: Memory
    models: Models

    async def index(self, turn: Turn, job: IndexDocument) -> None:
        await self.memory.index_pending(turn.scope)
        if self.models.can.reason:
            with suppress(NotFound):
                await self._outline(turn, await self.memory.documents.get(turn.scope, job.id))

    async def _outline(self, turn: Turn, saved: Saved) -> None:
        documents = self.memory.documents
        passages = skim(await documents.passages(turn.scope, saved.id), _SHOWN_PASSAGES)
        topics = {" > ".join(other.outline.topic) for other in await documents.list(turn.scope) if other.id != saved.id}
        text = "\n".join(f"{number}. {passage.text.strip()}" for number, passage in enumerate(passages))
        request = f"Title: {saved.title}\nTopics: {'; '.join(sorted(topics)[:_SHOWN_TOPICS])}\n\n{text}"
        answer = await self.models.ask(
            prompt(__package__, "outline"), request, ModelOutline, purpose="outline", person=turn.person.id
        )
        if answer is None or not answer.summary:
            return
        # A point or a name that the document does not hold is the model's invention.
        points = []
        for point in filter(None, answer.points):
            if source := next((passage for passage in passages if plain(point) in plain(passage.text)), None):
                points.append(Part(place=source.place, text=point))
        entities = [entity for entity in answer.entities if plain(entity.name) in plain(saved.title + text)]
        outline = Outline(
            summary=shortened(answer.summary, 500),
            topic=tuple(shortened(name, 40) for name in answer.topic[:2] if name.strip()) or saved.outline.topic,
            points=tuple(points[:_MOST_ITEMS]) or saved.outline.points,
            entities=tuple(entities[:_MOST_ITEMS]),
        )
        await documents.file_under(turn.scope, saved.id, outline)
