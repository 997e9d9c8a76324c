"""What changed between two versions of a document: the meaning first, and then the exact differences."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core import UserContext
from bot.core.formatting import difference_line, listing
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable, Scope
from memory.documents import Saved
from memory.documents.differences import Difference, exact_differences
from memory.memory import Memory
from memory.text.terms import figures

LISTED = 12
_SHOWN_TO_A_MODEL = 120
_MOST_POINTS = 6
_QUOTED = 300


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
        """Changed figures come first, then what was dropped, then what was added, and then all the rest."""
        before, after = [await self.memory.documents.parts(scope, one.id) for one in (old, new)]

        def weight(change: Difference) -> int:
            if change.old and change.new:
                return 0 if figures(change.old) != figures(change.new) else 3
            return 1 if change.old else 2

        return await asyncio.to_thread(lambda: sorted(exact_differences(before, after), key=weight))

    async def report(
        self, user: UserContext, old: Saved, new: Saved, changes: Sequence[Difference], start: int = 0
    ) -> Markup:
        """With the changes from `start` on, as far as a message holds them. It may call a model."""
        versions = {"title": new.title, "old": old.version, "new": new.version, "day": user.day(new.changed_at)}
        if not changes:
            before, after = [await self.memory.documents.parts(user.scope, one.id) for one in (old, new)]
            return user.t("documents.no_changes" if before == after else "documents.only_layout", **versions)
        lines = listing(user, [difference_line(user, change) for change in changes[start:]], LISTED)
        if start:
            return lines
        moved = sum(one.follows is not None for one in changes)
        added, removed = sum(not one.old for one in changes), sum(not one.new for one in changes)
        counts = user.t(
            "documents.counts", reworded=len(changes) - moved - added - removed, added=added, removed=removed
        )
        if moved:
            counts = user.t("documents.counts_and_moved", counts=counts, moved=moved)
        return paragraphs(
            user.t("documents.changes", **versions), bullets(await self._meaning(user, changes)), counts, lines
        )

    async def _meaning(self, user: UserContext, changes: Sequence[Difference]) -> list[str]:
        """A point is left out if it has a figure that its differences lack."""
        shown = [change.described(_QUOTED) for change in changes[:_SHOWN_TO_A_MODEL]]
        asked = "\n".join(
            [f"The reader's language: {user.t.language}", *(f"{n}. {one}" for n, one in enumerate(shown))]
        )
        answer = None
        with suppress(ModelUnavailable):
            if self.models.can.reason:
                answer = await self.models.ask(
                    prompt(__package__, "changes"), asked, ChangesInMeaning, purpose="changes", person=user.person.id
                )
        return [
            shortened(point.text, _QUOTED)
            for point in (answer.points[:_MOST_POINTS] if answer else ())
            if (cited := [shown[n] for n in point.changes if 0 <= n < len(shown)])
            and figures(point.text) <= figures(" ".join(cited))
        ]
