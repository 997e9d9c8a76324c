import itertools
from datetime import timedelta

import pytest

from memory import LogMessage, Memory, ModelUnavailable, Scope, Statement, Verdict
from memory.text.speech import sentences


class ScriptedReader:
    """Takes every sentence as a fact, and judges as it was told to. It records all that it is shown."""

    def __init__(self):
        self.statements = {}
        self.relations = {}
        self.passages = []
        self.summary = None
        self.down = False
        self.before_judging = None

    def reads(self, said, **fields):
        self.statements[said] = Statement(**{"text": said, "quote": said, **fields})

    def finds(self, new, relation, old, sure=True):
        self.relations[new, old] = relation, sure

    async def extract(self, passage):
        if self.down:
            raise ModelUnavailable
        self.passages.append(passage)
        said = [sentence for entry in passage.messages for sentence in sentences(entry.text)]
        return [self.statements.get(one) or Statement(text=one, quote=one) for one in said]

    async def judge(self, new, quote, candidates):
        if self.down:
            raise ModelUnavailable
        if self.before_judging:
            await self.before_judging()
        scripted = [(place, self.relations.get((new.text, old.text))) for place, old in enumerate(candidates)]
        return [Verdict(candidate=place, relation=found[0], sure=found[1]) for place, found in scripted if found]

    async def summarise(self, entries):
        return self.summary


class Talker:
    """One person in one place."""

    numbers = itertools.count(1)

    def __init__(self, memory, clock, person, room=None, member_of=(), readable=()):
        self.memory, self.clock = memory, clock
        self.scope = Scope(person, room, member_of, readable)
        self.conversation = room or f"dm-{person}"

    def message(self, text, **fields):
        given = {"message_id": str(next(self.numbers)), "speaker": self.scope.person.title(), **fields}
        return LogMessage(conversation=self.conversation, text=text, **given)

    async def writes(self, text, **fields):
        self.clock.advance(timedelta(seconds=5))
        [entry] = await self.memory.log.observe(self.scope, self.message(text, **fields))
        return entry

    async def hears(self, text, derived_from=()):
        return await self.writes(text, role="assistant", speaker="Kith", derived_from=tuple(derived_from))

    async def learned(self, on_change=None):
        return await self.memory.learn(self.scope, self.conversation, on_change)

    async def says(self, text, **fields):
        await self.writes(text, **fields)
        return await self.learned()

    async def facts(self, **options):
        return {fact.text: fact.status for fact in await self.memory.facts.list(self.scope, None, **options)}

    async def recalls(self, query, depth="fast"):
        return [item.text for item in await self.memory.recall(self.scope, query, depth) if item.relevant]

    async def context(self, query, conversation=None, **options):
        return await self.memory.context(self.scope, conversation or self.conversation, query, **options)

    async def forgets(self, words):
        preview = await self.memory.eraser.preview(self.scope, words)
        return await self.memory.eraser.erase(self.scope, preview.erasure)


@pytest.fixture
def reader():
    return ScriptedReader()


@pytest.fixture
async def open_memory(store, cache, clock, reader):
    """Each call gives another worker on the same database."""
    opened = []

    async def open_one(**options):
        defaults = {"store": store, "cache": cache, "clock": clock, "reader": reader, "patience": None}
        opened.append(await Memory.open(**defaults | options))
        return opened[-1]

    yield open_one
    for memory in opened:
        await memory.close()


@pytest.fixture
async def memory(open_memory):
    return await open_memory()


@pytest.fixture
def talker(memory, clock):
    return lambda person, room=None, member_of=(), on=memory, readable=(): Talker(
        on, clock, person, room, member_of, readable
    )


@pytest.fixture
def ana(talker):
    return talker("ana")
