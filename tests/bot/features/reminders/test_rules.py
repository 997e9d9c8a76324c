"""Without a model, rules act on what they wholly understand, and name the words that they do not."""

import pytest


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("remind me at 5 to call mum and tell me a joke", "tell me a joke"),
        ("remind me at 5 to call mum. Also, what is the capital of Peru?", "what is the capital of Peru?"),
        ("add milk to the shopping list and remind me at 5 to go", "add milk to the shopping list"),
        ("find a plumber and remind me at 5 to ring him", "find a plumber"),
        ("remind me to swim on mondays and wednesdays except half term", "except half term"),
        ("remind me to swim every monday except from 15 March to 19 March", "except from 15 March to 19 March"),
        ("remind me at the end of the day to leave", "at the end of the day"),
        ("五点提醒我打电话，然后给我讲个笑话", "给我讲个笑话"),
    ],
)
async def test_words_that_were_not_understood_are_named(offline, text, unread):
    report = await offline(text)
    assert (f"“{unread}”" in report.text, report.reminders) == (True, {})


@pytest.mark.parametrize(
    "text",
    [
        "remind me, is the dentist on tuesday at 3?",
        "remember, I told you this yesterday",
        "don't forget that we said 7",
    ],
)
async def test_talk_that_only_sounds_like_a_request_stores_nothing(offline, text):
    report = await offline(text)
    assert (report.reminders, report.facts) == ({}, {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("remind me on 29.11. to pay", [("pay", "2027-11-29T09:00")]),
        ("remind me every 5/5 at 7 to pay", [("pay", "2027-05-05T07:00")]),
        ("remind me every 1/30 and 9/30 to pay", [("pay", "2027-09-30T09:00"), ("pay", "2028-01-30T09:00")]),
        ("remind me to book the table for 8 at 6pm tomorrow", [("book the table for 8", "2027-03-11T18:00")]),
        ("remind me every school day at 7.15 to pack", [("pack", "2027-03-11T07:15")]),
        ("remind me every day except sunday at 8 to run", [("run", "2027-03-11T08:00")]),
        ("remind me at 5 to call mum and tell her the news", [("call mum and tell her the news", "2027-03-10T17:00")]),
        ("/remind at 5 call mum and tell me a joke", [("call mum and tell me a joke", "2027-03-10T17:00")]),
    ],
)
async def test_what_is_wholly_understood_is_set(offline, text, expected):
    assert [(each["text"], each["next"][0][:16]) for each in (await offline(text))["reminders"]] == expected


async def test_the_first_one_is_the_first_that_was_set(offline):
    await offline("remind me on friday at 1pm to call the bank")
    await offline("remind me tomorrow at 9 to buy stamps")
    reminders = (await offline("actually make the first one tuesday")).reminders
    assert reminders == {"buy stamps": ["2027-03-11T09:00"], "call the bank": ["2027-03-16T13:00"]}


async def test_people_by_relation_and_several_at_once(offline):
    for user in ("tom", "mia"):
        await offline("hello", user, room="family")
    assert "can't tell who my husband is" in (await offline("remind my husband at 5 to cook", room="family")).text
    await offline("/remember my husband works with Mia", room="family")
    await offline("/remember Tom is my husband", room="family")
    await offline("remind my husband to ring the vet tmrw at 9", room="family")
    await offline("remind tom and mia to tidy up saturday at 10", room="family")
    assert list((await offline("/name", "tom")).reminders) == ["ring the vet", "tidy up"]
    assert list((await offline("/name", "mia")).reminders) == ["tidy up"]


async def test_a_yearly_reminder_before_a_known_date(offline):
    await offline("/remember toms birthday is 13 march")
    times = (await offline("remind me every year a week before toms birthday")).reminders["toms birthday"]
    assert times[:2] == ["2028-03-06T09:00", "2029-03-06T09:00"]


async def test_typing_a_buttons_label_presses_it(offline):
    await offline("/remind at 15:00 stir")
    await offline(at="2027-03-10T15:00:00Z")
    assert (await offline("reschedule")).text == "To when?"
