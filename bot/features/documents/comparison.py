"""Finds the exact differences between two versions of a document, and asks a model what they mean."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core import UserContext
from bot.features.documents.models import Comparison
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable, Scope
from memory.documents import Part, Saved
from memory.documents.differences import Difference, exact_differences
from memory.memory import Memory
from memory.text.terms import figures

_SHOWN_TO_A_MODEL = 120
_MOST_POINTS = 6
_QUOTED_CHARACTERS = 300


class ChangeInMeaning(BaseModel):
    text: str
    changes: list[int]


class ChangesInMeaning(BaseModel):
    points: list[ChangeInMeaning] = []


@dataclass
class DocumentComparer:
    memory: Memory
    models: Models

    async def differences(self, scope: Scope, old: Saved, new: Saved) -> list[Difference]:
        """Returns the changes: first those of figures, then what was dropped, then what was added, then the rest."""
        before, after = await self._parts(scope, old, new)

        def rank(change: Difference) -> int:
            if change.old and change.new:
                return 0 if figures(change.old) != figures(change.new) else 3
            return 1 if change.old else 2

        return await asyncio.to_thread(lambda: sorted(exact_differences(before, after), key=rank))

    async def compare(self, user: UserContext, old: Saved, new: Saved, *, explain: bool = True) -> Comparison:
        """Compares two versions. With `explain`, a model is asked what the changes mean."""
        scope = Scope(user.person.id, new.room)  # The caller has found the documents, perhaps in a wider room.
        if changes := await self.differences(scope, old, new):
            meaning = await self._meaning(user, changes) if explain else []
            return Comparison(old, new, changes, meaning, is_identical=False)
        before, after = await self._parts(scope, old, new)
        return Comparison(old, new, [], [], is_identical=before == after)

    async def _parts(self, scope: Scope, *versions: Saved) -> list[Sequence[Part]]:
        return [await self.memory.documents.parts(scope, saved.id) for saved in versions]

    async def _meaning(self, user: UserContext, changes: Sequence[Difference]) -> list[str]:
        """Drops each of the model's points that has a figure which is in none of the changes that it cites."""
        lines = [change.described(_QUOTED_CHARACTERS) for change in changes[:_SHOWN_TO_A_MODEL]]
        numbered = (f"{number}. {line}" for number, line in enumerate(lines))
        request = "\n".join([f"The reader's language: {user.t.language}", *numbered])
        answer = None
        with suppress(ModelUnavailable):
            if self.models.can.reason:
                answer = await self.models.ask(
                    prompt(__package__, "changes"),
                    request,
                    ChangesInMeaning,
                    purpose="changes",
                    person=user.person.id,
                    room=user.scope.room,
                )
        return [
            shortened(point.text, _QUOTED_CHARACTERS)
            for point in (answer.points[:_MOST_POINTS] if answer else ())
            if (cited := [lines[n] for n in point.changes if 0 <= n < len(lines)])
            and figures(point.text) <= figures(" ".join(cited))
        ]
