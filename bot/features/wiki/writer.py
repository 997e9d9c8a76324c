"""Has a model put a page's claims into prose. The memory library checks each sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory.consolidation.prose import PageDraft, ProseSection, Sentence


class WrittenSentence(BaseModel):
    section: ProseSection
    text: str
    claims: list[int]


class WrittenSentences(BaseModel):
    sentences: list[WrittenSentence] = []


@dataclass
class ModelPageWriter:
    models: Models
    person: str  # This person is charged for the calls.
    room: str | None

    async def write(self, draft: PageDraft) -> Sequence[Sentence]:
        claims = (f"{number}. {claim}" for number, claim in enumerate(draft.claims))
        request = "\n".join([f"Page: {draft.title}", "Already there:", *draft.written[-40:], "", "Claims:", *claims])
        answer = await self.models.ask(
            prompt(__package__, "write_page"),
            request,
            WrittenSentences,
            purpose="write_page",
            person=self.person,
            room=self.room,
        )
        return [Sentence.model_validate(sentence.model_dump()) for sentence in answer.sentences] if answer else []
