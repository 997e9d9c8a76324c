from datetime import UTC, datetime, timedelta

from memory.facts.statements import as_given

LEEDS, PORTO = "I live in Leeds.", "I moved to Porto."
DENTIST = "My dentist appointment is on Friday at 3pm."


async def test_an_event_is_dated_in_the_speakers_zone_from_when_it_was_said(memory, ana, reader, clock):
    reader.reads("I fly tomorrow at 9am.", when="tomorrow at 9am")
    await ana.writes("I fly tomorrow at 9am.", zone="Pacific/Auckland")  # already Thursday there
    clock.advance(timedelta(hours=20))
    await ana.learned()

    [flight] = await memory.facts.upcoming(ana.scope)
    assert (flight.event_at, flight.kind) == (datetime(2027, 3, 11, 20, tzinfo=UTC), "event")


async def test_this_months_budget_expires_with_the_month(memory, ana, clock):
    memory.reader = None
    await memory.remember(ana.scope, budget := "My budget this month is 800.")
    clock.move_to(datetime(2027, 3, 31, 23, tzinfo=UTC))
    assert await ana.recalls("What is my budget?") == [budget]

    clock.advance(timedelta(hours=1))

    assert await ana.facts() == {budget: "expired"}
    assert await ana.recalls("What is my budget?") == []
    assert [(await memory.upkeep(ana.scope)).expired for _ in range(2)] == [1, 0]


async def test_a_past_appointment_is_archived_and_deep_recall_finds_it(memory, ana, clock):
    memory.reader = None
    await memory.remember(ana.scope, DENTIST)
    clock.advance(timedelta(days=40))
    await memory.upkeep(ana.scope)

    assert await ana.facts() == {DENTIST: "archived"}
    assert await ana.recalls("dentist") == []
    assert await ana.recalls("When did I see the dentist last time?", depth=None) == [DENTIST]
    assert await ana.recalls("我上次看牙医是什么时候？", depth=None) == [DENTIST]


async def test_the_past_is_answered_from_the_versions(memory, ana, reader, clock):
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    await ana.says("I play chess.")
    clock.move_to(datetime(2027, 8, 1, tzinfo=UTC))
    await ana.says(PORTO)
    clock.move_to(datetime(2027, 11, 1, tzinfo=UTC))
    june = datetime(2027, 6, 1, tzinfo=UTC)

    assert [fact.text for fact in await memory.facts.as_of(ana.scope, june)] == [LEEDS, "I play chess."]
    assert [(c.old.text, c.new.text) for c in await memory.facts.changes_since(ana.scope, june)] == [(LEEDS, PORTO)]
    then = (await ana.context("Where did I live last March?", "new")).recalled
    assert (then[0].text, then[0].status) == (LEEDS, "replaced")
    changed = await memory.recall(ana.scope, "What changed since June?", "deep")
    assert [item.text for item in changed[:2]] == [PORTO, LEEDS]


async def test_what_is_told_as_history_replaces_nothing(ana, reader):
    rome = "I lived in Rome until 2018."
    reader.reads(rome, since="2015", until="2018")
    reader.finds(rome, "replaces", LEEDS)
    await ana.says(LEEDS)
    await ana.says(rome)

    assert await ana.facts() == {rome: "expired", LEEDS: "current"}


async def test_past_the_budget_the_least_matter_is_archived(open_memory, talker, reader, clock):
    memory = await open_memory(fact_budget=6)
    ana = talker("ana", on=memory)
    reader.reads("My father died.", sentiment=-1)
    kept = ["I am allergic to nuts.", "My name is Ana.", "I own a kayak.", "My father died.", "I play chess."]
    ids = [(await ana.says(text))[0].new.id for text in [*kept, "I ate a sandwich."]]
    await memory.facts.pin(ana.scope, ids[2])
    clock.advance(timedelta(days=400))
    await ana.hears("Fancy a game?", [ids[4]])
    await ana.says("I bought a lamp.")

    assert (await memory.upkeep(ana.scope)).archived == 1
    assert [text for text, status in (await ana.facts()).items() if status == "archived"] == ["I ate a sandwich."]


async def test_a_safety_fact_is_in_every_private_prompt_and_no_rooms(ana, talker):
    await ana.says("我对花生过敏。")

    assert [fact.text for fact in (await ana.context("hello", "new", budget=1)).safety] == ["我对花生过敏。"]
    assert (await talker("ana", "team").context("dinner?")).safety == ()


async def test_a_clash_with_an_appointment_is_raised_unasked_but_once(ana, talker, reader, clock):
    later = "My dentist appointment is on 19 March at 3pm."
    reader.statements[later] = as_given(later)
    await ana.says(later)
    clock.advance(timedelta(days=5))
    assert (await ana.context("Write a poem about rain", "new")).proactive is None
    assert (await talker("ana", "team").context("Shall we hike on Friday?")).proactive is None

    first, second = [await ana.context("Shall I hike on Friday?", "new") for _ in range(2)]

    assert later in [item.text for item in (first.proactive, *first.recalled) if item]
    assert second.proactive is None
    clock.move_to(datetime(2027, 3, 19, 8, tzinfo=UTC))
    raised = [first.proactive, (await ana.context("Write a poem about rain", "new")).proactive]
    assert [item.text for item in raised if item] == [later]
