"""A watched document has changed: index it again, say so, and work out what that touches."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import EventBus, PersonRepository, Reply, Turn, say
from bot.core.events import DocumentChanged, DocumentRead
from bot.core.formatting import difference_line
from bot.core.ports import DocumentIngest, ParsedDocument, Reminders
from bot.core.turn_log import log_own_entry
from bot.features.watches.calendars import still_to_come
from bot.features.watches.proposals import FactProposals
from bot.infra.i18n import bullets, paragraphs
from memory import redact
from memory.documents import Part, Saved
from memory.documents.differences import Difference, bears_on, differences, exact_differences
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
        if "://" not in saved.origin:
            changes = exact = await asyncio.to_thread(exact_differences, old, new)
        elif parsed.kind == "file":
            old, new = await asyncio.to_thread(lambda: (_without_noise(old), _without_noise(new)))
            changes, exact = await asyncio.to_thread(lambda: (differences(old, new), exact_differences(old, new)))
        else:
            changes, exact = await asyncio.to_thread(differences, old, new, only_new=parsed.kind == "feed"), []
            changes = still_to_come(changes, turn.now) if parsed.kind == "calendar" else changes
        if changes and turn.work.job.payload.get("told") != saved.digest:
            await turn.work.commit(lambda: self._report(turn, saved, changes, is_kept=bool(exact)))
        if exact:  # also a change of order or case, which is no news on a web page, but which answers and /diff need
            await documents.keep_previous(turn.scope, saved.id, [change.old for change in changes if not change.new])
        if changes or exact:
            await self.documents.index_soon(turn, await documents.revise(turn.scope, saved.id, parsed.parts))
        return bool(changes)

    async def _report(self, turn: Turn, saved: Saved, changes: Sequence[Difference], *, is_kept: bool) -> None:
        """`is_kept` says whether the earlier version will be there for /diff."""
        await turn.work.attempt.save_progress(told=saved.digest)
        facts = [f for f in await self.memory.facts.list(turn.scope, everyone=True) if bears_on(f.text, changes)]
        facts, more_facts = facts[-_SHOWN:], len(facts[:-_SHOWN])
        ids = {saved.id, *await self.memory.documents.passage_ids(turn.scope, saved.id), *(fact.id for fact in facts)}
        reminders = [
            one
            for one in await self.reminders.visible_to(turn)
            if ids & {*one.derived_from, *one.shown} or bears_on(one.text, changes)
        ]
        touched = [*(fact.text for fact in facts), *(f"⏰ {one.text}" for one in reminders[:_SHOWN])]
        more, untold = len(changes) - _SHOWN, more_facts + len(reminders[_SHOWN:])
        text = paragraphs(
            turn.t("watches.changed", title=saved.title),
            bullets([difference_line(turn, change) for change in changes[:_SHOWN]]),
            turn.t("watches.more_changes" if is_kept else "turn.more", count=more, title=saved.title)
            if more > 0
            else None,
            paragraphs(turn.t("watches.touches"), bullets(touched)) if touched else None,
            turn.t("turn.more", count=untold) if untold else None,
        )
        say(turn.unlogged, Reply(text, [saved.id, *(fact.id for fact in facts)]))
        log_own_entry(turn, "assistant", turn.t("watches.changed", title=saved.title), [saved.id])
        for fact in facts:
            corrected = next(filter(None, (change.carried_into(fact.text) for change in changes)), None)
            if corrected and (owner := await self.people.get(fact.person)):
                await self.proposals.propose(turn.for_person(owner), fact, corrected, saved)
        await self.events.publish(DocumentChanged(turn, saved.id, saved.origin, saved.title, changes, ids))


def _without_noise(parts: Sequence[Part]) -> list[Part]:
    """A web page would otherwise be reported at every check. /diff still shows these lines."""
    lines = (line for part in parts for line in part.text.splitlines() if not is_noise(line))
    return [Part(place="", text=one) for line in lines for one in sentences(line) if not is_noise(one)]
