"""What an erasure needs from outside memory: a model's judgment of replies, and a way to tell a record's owner."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from adapters.events import Outgoing
from bot.core import PersonRepository
from bot.core.turn_factory import TurnFactory
from bot.infra.i18n import shortened
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.models import Models
from bot.infra.owned import new_id
from bot.infra.prompts import prompt
from memory import Dependent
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
        texts = [{"number": n, "in_answer_to": one.request, "text": one.text} for n, one in enumerate(doubts, 1)]
        answer = await self.models.ask(
            prompt(__package__, "judge_repeats"),
            json.dumps({"erased": erased, "texts": texts}, ensure_ascii=False),
            ReplyVerdicts,
            purpose="judge_repeats",
            person=person,
            needs_full_model=True,
        )
        return {verdict.number - 1: verdict.reveals for verdict in answer.verdicts} if answer else {}


@dataclass
class BlankingNotices:
    people: PersonRepository
    turns: TurnFactory
    outbox: Outbox

    async def tell_owner(self, record: Dependent) -> None:
        if record.person is None or (person := await self.people.get(record.person)) is None:
            return
        user = self.turns.user(person)
        kind = user.t(f"records.{record.kind}")
        text = user.t("memory.blanked", kind=kind, text=shortened(record.text, 300))
        message = Outgoing(key=new_id(), to=user.to, text=text, addressee=user.account)
        await self.outbox.post(OutboxMessage(message=message, person=person.id))
