"""A watched document has changed: index it again, say so, and work out what that touches."""

import asyncio
from collections.abc import Sequence

from bot.core.turn import Turn
from bot.features.documents.outlines import file_soon
from bot.features.documents.parsing import Parsed
from bot.features.proactive.models import Evidence
from bot.features.proactive.planner import notice
from bot.features.reminders.repository import Book
from bot.features.watches.calendars import still_to_come
from bot.features.watches.differences import Difference, bears_on, differences
from bot.features.watches.models import kept_in
from bot.features.watches.proposals import propose
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from bot.infra.records import Records
from bot.runtime.agent.models import OPEN, TASKS, Task
from bot.runtime.agent.repository import Ledger
from memory import redact
from memory.documents import Part, Saved

_SHOWN = 6


async def take_change(turn: Turn, saved: Saved, parsed: Parsed) -> bool:
    """Whether it changed in a way that matters. The news is committed first, so a crash cannot lose it."""
    documents = turn.core.memory.documents
    old = await documents.parts(turn.scope, saved.id)
    new = await asyncio.to_thread(lambda: [Part(place=one.place, text=redact(one.text)) for one in parsed.parts])
    changes = await asyncio.to_thread(differences, old, new, only_new=parsed.kind == "feed")
    changes = still_to_come(changes, turn.now) if parsed.kind == "calendar" else changes
    if not changes:
        return False
    if turn.run.job.payload.get("told") != saved.digest:
        await turn.step(lambda: _tell(turn, saved, changes))
    await file_soon(turn, await documents.revise(turn.scope, saved.id, parsed.parts))
    return True


async def _tell(turn: Turn, saved: Saved, changes: Sequence[Difference]) -> None:
    core = turn.core
    await turn.run.note({"told": saved.digest})
    facts = [f for f in await core.memory.facts.list(turn.scope, everyone=True) if bears_on(f.text, changes)][-_SHOWN:]
    ids = {saved.id, *await core.memory.documents.passage_ids(turn.scope, saved.id), *(fact.id for fact in facts)}
    reminders = [
        one for one in await Book(core).visible_to(turn) if ids & {*one.rests_on} or bears_on(one.text, changes)
    ]
    news = f"{saved.title} has changed. " + " ".join(
        f"It said “{shortened(one.old, 300)}” and now says “{shortened(one.new, 300)}”." for one in changes[:_SHOWN]
    )
    for task in await Records(core.store, TASKS, Task).find({**kept_in(turn.scope), "state": {"$in": OPEN}}):
        read = saved.origin and any(saved.origin in step.signature for step in (*task.history, *task.steps))
        if read or ids & {*task.rests_on} or bears_on(task.goal, changes):
            await Ledger(core).steer(task, news)
    touched = [*(fact.text for fact in facts), *(f"⏰ {one.text}" for one in reminders[:_SHOWN])]
    text = paragraphs(
        turn.t("watching.changed", title=saved.title),
        bullets([_worded(turn, change) for change in changes[:_SHOWN]]),
        turn.t("turn.more", count=len(changes) - _SHOWN) if len(changes) > _SHOWN else None,
        paragraphs(turn.t("watching.touches"), bullets(touched)) if touched else None,
    )
    turn.say(text)
    turn.record("assistant", turn.t("watching.changed", title=saved.title), [saved.id])
    for fact in facts:
        mended = next(filter(None, (change.carried_into(fact.text) for change in changes)), None)
        if mended and (owner := await core.people.get(fact.person)):
            await propose(turn.towards(owner), fact, mended, saved)
    await notice(turn, Evidence(id=saved.id, text=news))


def _worded(turn: Turn, change: Difference) -> Markup:
    key = "watching.reworded" if change.old and change.new else "watching.added" if change.new else "watching.removed"
    return turn.t(key, old=shortened(change.old, 300), new=shortened(change.new, 300))
