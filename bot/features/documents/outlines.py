"""Has a model improve the outline that rules gave a document, when someone first opens it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core import UserContext
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Entity, ModelUnavailable, NotFound, Scope
from memory.documents import Outline, Part, Saved
from memory.documents.splitting import skim
from memory.memory import Memory
from memory.text.normalization import plain

_SHOWN_PASSAGES = 20
_SHOWN_TOPICS = 60
_MOST_ITEMS = 6
_PATIENCE = 15  # After this many seconds the reader gets the draft.


class ModelOutline(BaseModel):
    summary: str = ""
    topic: list[str] = []
    points: list[str] = []
    entities: list[Entity] = []


@dataclass
class OutlineService:
    memory: Memory
    models: Models

    async def improved(self, user: UserContext, scope: Scope, saved: Saved) -> Saved:
        """Returns the document with a model's outline, if one can be had. Call it outside a transaction."""
        documents = self.memory.documents
        if saved.outline.is_draft and self.models.can.reason:
            with suppress(ModelUnavailable, NotFound, TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    outline = await self._outline(user, scope, saved)
                if await documents.get(scope, saved.id) == saved:  # It may have been changed or moved meanwhile.
                    await documents.file_under(Scope(user.person.id, saved.room), saved.id, outline)
                return await documents.get(scope, saved.id)
        return saved

    async def _outline(self, user: UserContext, scope: Scope, saved: Saved) -> Outline:
        documents, draft = self.memory.documents, saved.outline.model_copy(update={"is_draft": False})
        passages = skim(await documents.passages(scope, saved.id), _SHOWN_PASSAGES)
        # The outline is stored with the document, so no other place's topics may go into it.
        beside = [other for other in await documents.list(scope) if other.room == saved.room and other.id != saved.id]
        topics = {" > ".join(other.outline.topic) for other in beside}
        text = "\n".join(f"{number}. {passage.text.strip()}" for number, passage in enumerate(passages))
        request = f"Title: {saved.title}\nTopics: {'; '.join(sorted(topics)[:_SHOWN_TOPICS])}\n\n{text}"
        answer = await self.models.ask(
            prompt(__package__, "outline"),
            request,
            ModelOutline,
            purpose="outline",
            person=user.person.id,
            room=user.scope.room,
        )
        if answer is None or not answer.summary:
            return draft
        # A point or a name that the document does not hold is the model's invention.
        points = []
        for point in (each for each in answer.points if each and " | " not in each):  # A row needs its headers.
            if source := next((passage for passage in passages if plain(point) in plain(passage.text)), None):
                points.append(Part(place=source.place, text=point))
        entities = [entity for entity in answer.entities if plain(entity.name) in plain(saved.title + text)]
        topic = tuple(shortened(name, 40) for name in answer.topic[:2] if name.strip())
        return Outline(
            summary=shortened(answer.summary, 500),
            topic=topic if topic and not draft.has_chosen_topic else draft.topic,
            has_chosen_topic=draft.has_chosen_topic,
            points=tuple(points[:_MOST_ITEMS]) or draft.points,
            entities=tuple(entities[:_MOST_ITEMS]),
        )
