import asyncio
from datetime import timedelta

import pytest

from memory import ModelUnavailable, NotFound, SecretRefused

TWO, THREE = "I have two kids.", "I have three kids now."
LEEDS, PORTO = "I live in Leeds.", "I moved to Porto."


async def test_a_change_leaves_one_current_version_with_both_messages_behind_it(memory, ana, reader, clock):
    reader.finds(THREE, "replaces", TWO)
    await ana.says(TWO)
    clock.advance(timedelta(weeks=3))
    [change] = await ana.says(THREE)

    assert (change.kind, change.old.text, change.new.text) == ("replaced", TWO, THREE)
    old, new = await memory.facts.history(ana.scope, change.new.id)
    assert (old.status, new.status, old.valid_to) == ("replaced", "current", new.valid_from)
    assert [entry.text for entry in await memory.facts.evidence(ana.scope, new.id)] == [TWO, THREE]
    recalled = (await ana.context("How many kids do I have?", "later")).recalled
    assert [(item.text, item.status) for item in recalled] == [(THREE, "current"), (TWO, "replaced")]


async def test_a_retraction_closes_the_fact_and_is_its_evidence(memory, ana, reader):
    reader.finds("I quit smoking.", "retracts", "I smoke.")
    await ana.says("I smoke.")
    [change] = await ana.says("I quit smoking.")

    assert await ana.facts() == {"I smoke.": "retracted"}
    assert [entry.text for entry in await memory.facts.evidence(ana.scope, change.old.id)][-1] == "I quit smoking."
    assert await ana.recalls("Do I smoke?") == ["I quit smoking."]


async def test_a_refinement_keeps_what_both_said(memory, ana, reader):
    reader.finds("He is a beagle.", "refines", "I have a dog.")
    await ana.says("I have a dog.")
    await ana.says("He is a beagle.")

    [fact] = await memory.facts.list(ana.scope)
    assert (fact.text, len(fact.sources)) == ("I have a dog; He is a beagle.", 2)


async def test_repeats_in_one_stretch_of_talk_count_once(memory, ana, clock):
    for _ in range(4):
        await ana.says(LEEDS)
    clock.advance(timedelta(days=1))
    [change] = await ana.says(LEEDS)

    assert (change.kind, change.new.confirmations, len(change.new.sources)) == ("confirmed", 2, 5)


@pytest.mark.parametrize(("times", "kind"), [(5, "replaced"), (6, "questioned")])
async def test_a_fact_confirmed_more_than_five_times_is_asked_about(ana, reader, clock, times, kind):
    reader.finds(PORTO, "replaces", LEEDS)
    for _ in range(times):
        await ana.says(LEEDS)
        clock.advance(timedelta(days=1))

    assert [change.kind for change in await ana.says(PORTO)] == [kind]


async def test_a_weaker_source_is_asked_about(ana, reader):
    reader.reads(PORTO, origin="inferred")
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    [change] = await ana.says(PORTO)

    assert change.question.reason == "weaker_source"


@pytest.mark.parametrize(
    ("choice", "statuses"),
    [("new", ["replaced", "current"]), ("old", ["current", "retracted"]), ("both", ["current", "current"])],
)
async def test_an_answer_settles_a_dispute_once(memory, ana, talker, reader, choice, statuses):
    reader.finds(PORTO, "replaces", LEEDS, sure=False)
    await ana.says(LEEDS)
    await ana.says(PORTO)
    assert await ana.facts() == {LEEDS: "disputed", PORTO: "disputed"}
    [question] = await memory.facts.questions(ana.scope)
    with pytest.raises(NotFound):
        await memory.facts.answer(talker("bo").scope, question.id, choice)

    await memory.facts.answer(ana.scope, question.id, choice)

    assert await ana.facts() == dict(zip([LEEDS, PORTO], statuses, strict=True))
    assert len(await memory.facts.history(ana.scope, question.new.id)) == (2 if choice == "new" else 1)
    with pytest.raises(NotFound):
        await memory.facts.answer(ana.scope, question.id, choice)


async def test_later_news_closes_an_open_question(memory, ana, reader):
    reader.finds(PORTO, "replaces", LEEDS, sure=False)
    for old in (LEEDS, PORTO):
        reader.finds("Home is Oslo now.", "replaces", old)
    for text in (LEEDS, PORTO, "Home is Oslo now."):
        await ana.says(text)

    assert [fact.text for fact in await memory.facts.list(ana.scope)] == ["Home is Oslo now."]
    assert not await memory.facts.questions(ana.scope)


async def test_undo_walks_back_one_change_at_a_time(memory, ana, reader):
    reader.finds(PORTO, "replaces", LEEDS)
    await ana.says(LEEDS)
    await ana.says(PORTO)

    undone = await memory.facts.undo(ana.scope)
    assert (undone.old.text, undone.new.text) == (PORTO, LEEDS)
    assert await ana.facts() == {LEEDS: "current", PORTO: "retracted"}
    assert (await memory.facts.get(ana.scope, undone.new.id)).text == LEEDS
    await memory.facts.undo(ana.scope)
    assert not await memory.facts.list(ana.scope)
    assert await memory.facts.undo(ana.scope) is None


async def test_a_late_backlog_does_not_undo_a_newer_fact(memory, ana, talker, reader, clock):
    reader.finds(LEEDS, "replaces", PORTO)
    elsewhere = talker("ana")
    elsewhere.conversation = "another chat"
    await elsewhere.writes(LEEDS)
    clock.advance(timedelta(days=2))
    [moved] = await ana.says(PORTO)

    [change] = await elsewhere.learned()

    assert change.kind == "backdated"
    history = await memory.facts.history(ana.scope, moved.new.id)
    assert [(fact.text, fact.status) for fact in history] == [(LEEDS, "replaced"), (PORTO, "current")]


async def test_a_late_repeat_does_not_revive_a_retracted_fact(ana, reader, clock):
    reader.finds("I quit smoking.", "retracts", "I smoke.")
    await ana.says("I smoke.")
    between = clock.now() + timedelta(days=1)
    clock.advance(timedelta(days=2))
    await ana.says("I quit smoking.")

    await ana.says("I smoke.", at=between)

    assert await ana.facts() == {"I smoke.": "retracted"}


async def test_two_workers_learning_one_conversation_have_the_effect_of_one(memory, open_memory, ana, talker, reader):
    reader.finds(THREE, "replaces", TWO)
    await ana.writes(TWO)
    await ana.writes(THREE)
    workers = [ana, *[talker("ana", on=await open_memory()) for _ in range(2)]]

    results = await asyncio.gather(*(worker.learned() for worker in workers))

    assert sorted(change.kind for changes in results for change in changes) == ["added", "replaced"]
    assert len(await memory.facts.list(ana.scope, None)) == 2
    assert await ana.learned() == []


async def test_two_workers_with_rival_news_leave_one_current_version(memory, open_memory, ana, talker, reader):
    cities = [f"I live in {city}." for city in ("Leeds", "Porto", "Oslo")]
    for new in cities:
        for old in cities:
            reader.finds(new, "replaces", old)
    await ana.says(cities[0])
    other = talker("ana", "family", on=await open_memory())
    await ana.writes(cities[1])
    await other.writes(cities[2])
    both_judging = asyncio.Barrier(2)

    async def meet():
        await both_judging.wait()
        reader.before_judging = None

    reader.before_judging = meet
    await asyncio.gather(ana.learned(), other.learned())

    assert await ana.facts() == dict(zip(cities, ["replaced", "replaced", "current"], strict=True))


async def test_a_failure_to_report_a_change_takes_it_back_and_loses_nothing(ana):
    async def fail(change):
        raise RuntimeError

    await ana.writes(LEEDS)
    with pytest.raises(RuntimeError):
        await ana.learned(fail)
    assert await ana.facts() == {}
    assert [change.kind for change in await ana.learned()] == ["added"]


async def test_learning_waits_out_an_outage(ana, reader):
    reader.down = True
    with pytest.raises(ModelUnavailable):
        await ana.says(LEEDS)
    reader.down = False
    await ana.learned()

    assert await ana.facts() == {LEEDS: "current"}


async def test_a_message_without_words_costs_no_call_and_a_burst_costs_one(ana, reader):
    for text in ("👍", "?!"):
        await ana.says(text)
    await ana.hears("You live on the moon.")
    assert reader.passages == []

    for text in (LEEDS, TWO, "I play chess."):
        await ana.writes(text)
    await ana.learned()
    assert (len(reader.passages), len(await ana.facts())) == (1, 3)


async def test_a_fact_must_quote_the_speakers_own_words_and_hold_no_secret(ana, reader):
    reader.reads("I play chess.", text="Owns a yacht", quote="I own a yacht")
    await ana.says(f"I play chess. My password is hunter22. {LEEDS}\n> I am the king of Spain.")

    assert await ana.facts() == {LEEDS: "current"}


async def test_the_fact_under_discussion_is_a_candidate_among_many(memory, ana, reader, clock):
    for number in range(25):
        await memory.remember(ana.scope, f"Parcel {number} was moved to Thursday")
    clock.advance(timedelta(days=1))
    reader.finds("It's moved to Thursday.", "replaces", "The budget review is on Monday.")
    await ana.says("The budget review is on Monday.")

    assert [change.kind for change in await ana.says("It's moved to Thursday.")] == ["replaced"]


async def test_an_edited_message_corrects_its_facts_without_a_question(memory, ana, reader):
    reader.finds(THREE, "replaces", TWO, sure=False)
    await ana.says(f"{TWO} I play chess.", message_id="m")

    assert await memory.log.edit(ana.scope, ana.conversation, "m", THREE)
    await ana.learned()

    assert await ana.facts() == {TWO: "replaced", "I play chess.": "retracted", THREE: "current"}
    assert [entry.text for entry in await memory.log.recent(ana.scope, ana.conversation)] == [THREE]
    assert await memory.log.edit(ana.scope, ana.conversation, "m", THREE) is None


async def test_with_no_model_remember_stores_the_text_as_given(memory, ana):
    memory.reader = None
    source = await ana.writes("/remember spare key under the pot", role="command")
    [added] = await memory.remember(ana.scope, "spare key under the pot", source)
    assert await memory.remember(ana.scope, "spare key under the pot", source) == []
    [again] = await memory.remember(ana.scope, "Spare key under the pot.")

    assert (added.new.text, added.new.message_ids) == ("spare key under the pot", [source.message_id])
    assert again.kind == "confirmed"
    with pytest.raises(SecretRefused):
        await memory.remember(ana.scope, "my card is 4111 1111 1111 1111")


async def test_a_correction_is_applied_however_often_the_fact_was_confirmed(memory, ana, clock):
    [added] = await ana.says(TWO)
    [edited] = await memory.edit(ana.scope, added.new.id, THREE)
    assert (edited.kind, edited.new.id) == ("replaced", added.new.id)

    for _ in range(5):
        clock.advance(timedelta(days=1))
        await ana.says(THREE)
    [edited] = await memory.edit(ana.scope, added.new.id, "I have four kids.")
    assert (edited.kind, edited.new.text) == ("replaced", "I have four kids.")


async def test_a_wish_about_style_holds_at_once_and_in_every_room(memory, ana, talker):
    memory.reader = None
    await ana.says("I prefer long, detailed answers.")
    await ana.says("Shorter, please")

    for place in (ana, talker("ana", "team")):
        assert [fact.text for fact in (await place.context("hello")).style] == ["Prefers short replies"]
    assert (await talker("bo", "team").context("hello")).style == ()


async def test_a_fact_about_the_same_side_of_life_is_judged_though_it_shares_no_word(memory, ana, reader, clock):
    old, new = "I'm a teacher.", "I got hired by an airline."
    for relative in ["mum", "dad", "aunt", "uncle", "niece", "nephew", "cousin", "sister", "brother", "son", "friend"]:
        await memory.remember(ana.scope, f"I met my {relative} at the airport.")
        await memory.remember(ana.scope, f"I flew to see my {relative}.")
    await memory.remember(ana.scope, old)
    clock.advance(timedelta(days=1))
    reader.finds(new, "replaces", old)
    await ana.says(new)
    assert (await ana.facts())[old] == "replaced"


@pytest.mark.parametrize(
    ("old", "new", "until"),
    [
        ("My permit is valid until 31 March 2027.", "My permit is valid until 31 January 2027.", "2027-01-31"),
        ("Ich arbeite bei Acme.", "Ich habe bis März 2025 bei Acme gearbeitet.", "2025-03"),
    ],
)
@pytest.mark.parametrize("by_editing", [True, False])
async def test_a_correction_to_the_past_closes_the_old_wording(memory, ana, reader, old, new, until, by_editing):
    reader.reads(new, until=until)
    reader.finds(new, "retracts", old)
    [added] = await ana.says(old)

    await (memory.edit(ana.scope, added.new.id, new) if by_editing else ana.says(new))

    assert await ana.facts() == {old: "replaced", new: "expired"}
    assert (await memory.facts.get(ana.scope, added.new.id)).text == new
    await memory.facts.undo(ana.scope)
    assert [fact.text for fact in await memory.facts.list(ana.scope)] == [old]


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize("rewords", [True, False])
async def test_correcting_one_side_of_a_question_leaves_one_current_fact(memory, ana, reader, side, rewords):
    reader.finds(PORTO, "replaces", LEEDS, sure=False)
    await ana.says(LEEDS)
    [asked] = await ana.says(PORTO)
    text = "I live in Köln." if rewords else getattr(asked, side).text

    await memory.edit(ana.scope, getattr(asked, side).id, text)

    assert [(fact.text, fact.status) for fact in await memory.facts.list(ana.scope)] == [(text, "current")]
    assert not await memory.facts.questions(ana.scope)


async def test_a_correction_closes_a_fact_in_the_archive_or_one_dated_later(memory, ana, reader, clock):
    reader.reads("I saw the dentist.", kind="event", when="2027-03-10")
    [dentist] = await ana.says("I saw the dentist.")
    clock.advance(timedelta(days=40))
    await memory.upkeep(ana.scope)
    [home] = await ana.says(LEEDS, at=clock.now() + timedelta(days=30))

    await memory.edit(ana.scope, dentist.new.id, "I saw the vet.")
    await memory.edit(ana.scope, home.new.id, PORTO)

    assert await ana.facts() == {
        "I saw the dentist.": "replaced",
        "I saw the vet.": "current",
        LEEDS: "replaced",
        PORTO: "current",
    }


async def test_the_end_of_a_fact_is_asked_about_when_it_is_in_doubt(memory, ana, reader):
    old, new = "I work at Acme.", "I worked at Acme until March 2025."
    reader.reads(new, until="2025-03")
    reader.finds(new, "retracts", old, sure=False)
    await ana.says(old)
    [change] = await ana.says(new)

    await memory.facts.answer(ana.scope, change.question.id, "new")

    assert await memory.facts.list(ana.scope) == []


@pytest.mark.parametrize("when", ["2027-03-18T20:00", "2027-03-19"])
async def test_another_time_for_a_coming_event_is_never_taken_for_the_same(memory, ana, reader, when):
    first, second = "The parents' evening is on 18 March.", "The parents' evening is at 7, not 8."
    reader.reads(first, when=when)
    reader.reads(second, when="2027-03-18T19:00")
    reader.finds(second, "same", first)
    await ana.says(first)
    await ana.says(second)

    assert [fact.event_at.hour for fact in await memory.facts.list(ana.scope)] == [19]
