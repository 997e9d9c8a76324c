"""Checks what a reply says that Kith has done against what the turn did."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.infra.i18n import shortened
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Models
from bot.infra.prompts import prompt
from bot.runtime.agent.models import Task
from memory import ModelUnavailable

_EARLIER_LINES = 6
_LINE_CHARACTERS = 200
_RESULT_CHARACTERS = 1500


class ClaimVerdict(BaseModel):
    false_claims: list[str] = []


@dataclass
class ClaimChecker:
    models: Models

    async def false_claims(self, task: Task, window: Sequence[ChatMessage], reply: str) -> list[str]:
        """Returns the reply's sentences that claim an action which was not taken, or none if no model answers."""
        with suppress(ModelUnavailable, Declined):
            if self.models.can.use_tools or self.models.can.reason:
                return await self._by_full_model(task, window, reply)
            return await self._by_starter(task, reply)
        return []

    async def _by_full_model(self, task: Task, window: Sequence[ChatMessage], reply: str) -> list[str]:
        earlier = [shortened(line.text, _LINE_CHARACTERS) for line in window if line.role == "assistant"]
        shown = {
            "said_earlier": earlier[-_EARLIER_LINES:],
            "message": shortened(task.asked, _RESULT_CHARACTERS),
            "calls": [
                f"{shortened(step.signature, _LINE_CHARACTERS)} -> {step.status}: "
                + shortened(step.result, _RESULT_CHARACTERS)
                for step in (*task.history, *task.steps)
            ],
            "reply": reply,
        }
        verdict = await self.models.ask(
            prompt(__package__, "check_claims"),
            json.dumps(shown, ensure_ascii=False),
            ClaimVerdict,
            purpose="check_claims",
            person=task.person,
            room=task.room,
            needs_full_model=True,
        )
        return [claim for claim in verdict.false_claims if claim.strip()] if verdict else []

    async def _by_starter(self, task: Task, reply: str) -> list[str]:
        """Kith words the outcome of each of the starter's calls itself, so any claim in its reply is false."""
        question = f"Reply: {' '.join(reply.split())}\nAction:"
        examples = prompt(__package__, "claims_action")
        request = CompletionRequest(
            examples, [], task.person, "check_claims", labels=("yes", "no"), opening=question, room=task.room
        )
        shares = (await self.models.reply(request)).probabilities
        return [reply] if shares.get("yes", 0) > shares.get("no", 0) else []


def without_claims(reply: str, claims: Sequence[str]) -> str:
    """Returns the reply without these sentences, or nothing at all if one of them is not in it word for word."""
    if not all(claim in reply for claim in claims):
        return ""
    for claim in claims:
        reply = reply.replace(claim, "")
    return reply.strip()
