"""A watched document has changed: index it again, say so, and work out what that touches."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import (
    DocumentChanged,
    DocumentIngest,
    DocumentRead,
    EventBus,
    ParsedDocument,
    PersonRepository,
    Reminders,
    Turn,
    difference_line,
)
from bot.features.watches.calendars import still_to_come
from bot.features.watches.proposals import FactProposals
from bot.infra.i18n import bullets, paragraphs
from memory import redact
from memory.documents import Part, Saved
from memory.documents.differences import Difference, bears_on, differences
from memory.documents.splitting import sentences
from memory.memory import Memory
from memory.text.noise import is_noise

_SHOWN = 6


@dataclass
class ChangeReporter:
    documents: DocumentIngest
    reminders: Reminders
    proposals: FactProposals
    memory: Memory
    people: PersonRepository
    events: EventBus

    async def apply(self, turn: Turn, saved: Saved, parsed: ParsedDocument) -> bool:
        """Whether it changed in a way that matters. The news is committed first, so a crash cannot lose it."""
        documents = self.memory.documents
        if "://" not in saved.origin:  # in a file, only a password may have changed
            await self.events.publish(DocumentRead(turn, saved, parsed.parts))
        old = await documents.parts(turn.scope, saved.id)
        new = await asyncio.to_thread(lambda: [Part(place=one.place, text=redact(one.text)) for one in parsed.parts])
        if "://" in saved.origin and parsed.kind == "file":
            old, new = await asyncio.to_thread(lambda: (_without_noise(old), _without_noise(new)))
        changes = await asyncio.to_thread(differences, old, new, only_new=parsed.kind == "feed")
        changes = still_to_come(changes, turn.now) if parsed.kind == "calendar" else changes
        if not changes:
            return False
        if turn.job.payload.get("told") != saved.digest:
            await turn.work.commit(lambda: self._report(turn, saved, changes))
        if parsed.kind == "file":
            await documents.keep_previous(turn.scope, saved.id, [change.old for change in changes if not change.new])
        await self.documents.index_soon(turn, await documents.revise(turn.scope, saved.id, parsed.parts))
        return True

    async def _report(self, turn: Turn, saved: Saved, changes: Sequence[Difference]) -> None:
        await turn.work.attempt.save_progress(told=saved.digest)
        facts = [f for f in await self.memory.facts.list(turn.scope, everyone=True) if bears_on(f.text, changes)][
            -_SHOWN:
        ]
        ids = {saved.id, *await self.memory.documents.passage_ids(turn.scope, saved.id), *(fact.id for fact in facts)}
        reminders = [
            one
            for one in await self.reminders.visible_to(turn)
            if ids & {*one.derived_from, *one.shown} or bears_on(one.text, changes)
        ]
        touched = [*(fact.text for fact in facts), *(f"⏰ {one.text}" for one in reminders[:_SHOWN])]
        text = paragraphs(
            turn.t("watches.changed", title=saved.title),
            bullets([difference_line(turn, change) for change in changes[:_SHOWN]]),
            turn.t("turn.more", count=len(changes) - _SHOWN) if len(changes) > _SHOWN else None,
            paragraphs(turn.t("watches.touches"), bullets(touched)) if touched else None,
        )
        turn.unlogged.say(text, quotes=[saved.id, *(fact.id for fact in facts)])
        turn.record("assistant", turn.t("watches.changed", title=saved.title), [saved.id])
        for fact in facts:
            corrected = next(filter(None, (change.carried_into(fact.text) for change in changes)), None)
            if corrected and (owner := await self.people.get(fact.person)):
                await self.proposals.propose(turn.for_person(owner), fact, corrected, saved)
        await self.events.publish(DocumentChanged(turn, saved.id, saved.origin, saved.title, changes, ids))


def _without_noise(parts: Sequence[Part]) -> list[Part]:
    """A web page would otherwise be reported at every check. /diff still shows these lines."""
    lines = (line for part in parts for line in part.text.splitlines() if not is_noise(line))
    return [Part(place="", text=one) for line in lines for one in sentences(line) if not is_noise(one)]
