"""Stores a style preference, such as "shorter, please", as soon as its message is logged. It needs no model."""

from memory.facts import policy
from memory.facts.reader import Statement, Verdict
from memory.facts.repository import FactRepository
from memory.facts.statements import as_fact
from memory.facts.views import changed
from memory.scope import person_space
from memory.text.wishes import wishes
from memory.types import LIVE, Entry


async def store_style_wishes(fact_repository: FactRepository, entry: Entry) -> None:
    for wish in wishes(entry.text):
        statement = Statement(
            text=wish.text, quote=entry.text, attribute=wish.attribute, value=wish.value, kind="style"
        )
        new = changed(as_fact(statement, entry, fact_repository.clock.now()), everywhere=True)
        where = {"space": person_space(entry.person), "kind": "style", "attribute": wish.attribute}
        judged = [
            # A style wish replaces the old one without a question, however often the old one was confirmed.
            (old, Verdict(candidate=position, relation="same"))
            if old.text == new.text and old.everywhere
            else (changed(old, confirmations=1), Verdict(candidate=position, relation="replaces"))
            for position, old in enumerate(await fact_repository.read({**where, "status": {"$in": LIVE}}))
        ]
        await fact_repository.apply(policy.reconcile(new, judged), entry.person, entry.room, None)
