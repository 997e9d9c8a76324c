"""Asks a model which of Kith's replies repeat what is being erased."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory.erasure.repeats import Doubt


class ReplyVerdict(BaseModel):
    number: int
    reveals: bool


class ReplyVerdicts(BaseModel):
    verdicts: list[ReplyVerdict] = []


@dataclass
class ModelRepeatJudge:
    models: Models

    async def reveals(self, person: str, erased: Sequence[str], doubts: Sequence[Doubt]) -> Mapping[int, bool]:
        if not (self.models.can.reason or self.models.can.use_tools):
            return {}
        texts = [{"number": n, "in_answer_to": doubt.request, "text": doubt.text} for n, doubt in enumerate(doubts, 1)]
        answer = await self.models.ask(
            prompt(__package__, "judge_repeats"),
            json.dumps({"erased": erased, "texts": texts}, ensure_ascii=False),
            ReplyVerdicts,
            purpose="judge_repeats",
            person=person,
            needs_full_model=True,
        )
        return {verdict.number - 1: verdict.reveals for verdict in answer.verdicts} if answer else {}
