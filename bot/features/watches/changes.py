"""Stores the new text of a watched document, and reports what changed and what that may affect."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import EventBus, PersonRepository, Reply, Turn, say
from bot.core.events import DocumentChanged, DocumentRead
from bot.core.ports import DocumentIngest, ParsedDocument, Reminders
from bot.core.services.shared.service import SharedThingService
from bot.core.turn_log import log_own_entry
from bot.features.watches import formatting
from bot.features.watches.calendars import still_to_come
from bot.features.watches.proposals import FactProposals
from bot.infra.i18n import paragraphs
from memory import redact
from memory.documents import Part, Saved
from memory.documents.differences import Difference, bears_on, differences, exact_differences
from memory.documents.splitting import sentences
from memory.memory import Memory
from memory.text.noise import is_noise


@dataclass
class ChangeReporter:
    documents: DocumentIngest
    reminders: Reminders
    proposals: FactProposals
    memory: Memory
    people: PersonRepository
    events: EventBus
    shared: SharedThingService

    async def apply(self, turn: Turn, saved: Saved, parsed: ParsedDocument) -> bool:
        """Returns whether the change matters. The report is committed first, so that a crash cannot lose it."""
        documents = self.memory.documents
        if "://" not in saved.origin:  # A file's secrets may have changed even if its stored text has not.
            await self.events.publish(DocumentRead(turn, saved, parsed.parts))
        old = await documents.parts(turn.scope, saved.id)
        new = await asyncio.to_thread(lambda: [Part(place=part.place, text=redact(part.text)) for part in parsed.parts])
        if "://" not in saved.origin:
            changes = exact = await asyncio.to_thread(exact_differences, old, new)
        elif parsed.kind == "file":
            old, new = await asyncio.to_thread(lambda: (_without_noise(old), _without_noise(new)))
            changes, exact = await asyncio.to_thread(lambda: (differences(old, new), exact_differences(old, new)))
        else:
            changes, exact = await asyncio.to_thread(differences, old, new, only_new=parsed.kind == "feed"), []
            changes = still_to_come(changes, turn.now) if parsed.kind == "calendar" else changes
        if changes and turn.work.job.payload.get("told") != saved.digest:
            await turn.work.commit(lambda: self._report(turn, saved, changes, can_diff=bool(exact)))
        if exact:  # A change of order or case is not reported for a web page, but answers and /diff need it.
            await documents.keep_previous(turn.scope, saved.id, [change.old for change in changes if not change.new])
        if changes or exact:
            await self.documents.index_soon(turn, await documents.revise(turn.scope, saved.id, parsed.parts))
        return bool(changes)

    async def _report(self, turn: Turn, saved: Saved, changes: Sequence[Difference], *, can_diff: bool) -> None:
        """Tells the person what changed. `can_diff` says whether the earlier version will be there for /diff."""
        await turn.work.attempt.save_progress(told=saved.digest)
        all_facts = [f for f in await self.memory.facts.list(turn.scope, everyone=True) if bears_on(f.text, changes)]
        facts = all_facts[-formatting.LISTED :]
        ids = {saved.id, *await self.memory.documents.passage_ids(turn.scope, saved.id), *(fact.id for fact in facts)}
        reminders = [
            reminder.text
            for reminder in await self.reminders.visible_to(turn)
            if ids & {*reminder.derived_from, *reminder.shown} or bears_on(reminder.text, changes)
        ]
        news = formatting.changes(turn, saved, changes, can_diff=can_diff)
        text = paragraphs(news, formatting.affected(turn, all_facts, reminders))
        say(turn.unlogged, Reply(text, [saved.id, *(fact.id for fact in facts)]))
        log_own_entry(turn, "assistant", turn.t("watches.changed", title=saved.title), [saved.id])
        is_a_members_claim = bool(await self.shared.members_among(turn.room, [saved.person]))
        for fact in (fact for fact in facts if fact.person == saved.person or not is_a_members_claim):
            corrected = next(filter(None, (change.carried_into(fact.text) for change in changes)), None)
            if corrected and (owner := await self.people.get(fact.person)):
                await self.proposals.propose(turn.for_person(owner), fact, corrected, saved)
        await self.events.publish(DocumentChanged(turn, saved.id, saved.origin, saved.title, changes, ids))


def _without_noise(parts: Sequence[Part]) -> list[Part]:
    """Drops the lines that would have a web page reported at every check. /diff still shows them."""
    lines = (line for part in parts for line in part.text.splitlines() if not is_noise(line))
    return [Part(place="", text=sentence) for line in lines for sentence in sentences(line) if not is_noise(sentence)]
