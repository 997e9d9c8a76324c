import re

from memory import LogMessage, Scope
from tests.talking import learns


async def test_digests_of_people_and_rooms_hold_the_rooms_events_and_keep_a_surprise(home_with_model, model):
    home = home_with_model
    boiler = {"when": "2027-03-11T10:00", "details": [{"name": "title", "value": "Boiler repair"}]}
    learns(
        model,
        boiler=boiler,
        surprise={"when": "2027-03-11T19:00", "text": "Is planning a surprise party for Tom on 11 March 2027 at 19:00"},
    )
    await home("the boiler man is coming tomorrow at 10", "Sarah", room="family", addressed=False)
    await home("I am planning a surprise party for Tom", "Sarah")
    await home("/digest 7:00", "Tom", room="family")
    for name in ("Tom", "Sarah"):
        await home("/digest 7:30", name)
    sent = {(each["user"], each["room"]): each["text"] for each in (await home.wait(hours=18))["sent"]}
    assert sent["Tom", "family"] == "Today:\n\n• 10:00: Boiler repair (Sarah; overheard)"
    assert sent["Tom", None] == "Today:\n\n• 10:00: Boiler repair (Sarah, in family; overheard)"
    assert sent["Sarah", None].endswith("• 19:00: Surprise party for Tom")
    home.left.add("Tom")
    assert "Boiler" not in (await home("/agenda", "Tom")).text


async def test_a_birthday_is_raised_each_year_to_everyone_but_its_person(home):
    await home("/remember toms birthday is 20 march", "Sarah", room="family")
    await home("/remember my sister's birthday is 20 March 1990", "Mia")
    for _ in range(2):
        sent = (await home.wait(days=3))["sent"]
        assert sorted((each["user"], "toms" in each["text"], each["room"]) for each in sent) == [
            ("Mia", False, None),
            ("Mia", True, None),
            ("Sarah", True, None),
        ]
        assert (await home.wait(days=363)).text == ""


async def test_what_others_said_in_my_rooms_is_shown_and_can_be_disputed(home):
    await home("/remember mia is scared of dogs", "Sarah", room="family")
    await home("/remember Mia is getting a puppy", "Sarah")
    known = (await home("what do you know about me", "Mia")).text
    assert "mia is scared of dogs, said by Sarah" in known and "puppy" not in known
    assert [user for user, _ in (await home.press("1 is wrong", "Mia")).places] == ["Mia", "Sarah"]
    assert (await home.press("Take it back", "Sarah")).facts["mia is scared of dogs"] == "retracted"
    await home("/remember Mia likes chess", "Tom", room="family")
    home.left.add("Mia")
    assert "chess" not in (await home("/memory", "Mia")).text


TALK = [
    ("Tom", "can jess stay over sat"),
    ("Sarah", "we'll see"),
    ("Tom", "so yes?"),
    ("Sarah", "fine yes"),
    ("Sarah", "the vet is on friday at 4"),
    ("Tom", "mia can you feed the cat?"),
]


async def chatter(home, count):
    for start in range(0, count, 500):
        scope = Scope((await home.person("Tom")).id, "replay:#family")
        lines = (
            LogMessage(conversation="replay:#family", message_id=f"c{n}", text="that film was so good", speaker="Tom")
            for n in range(start, min(count, start + 500))
        )
        await home.kith.memory.log.observe(scope, *lines)


async def test_with_no_model_a_catch_up_quotes_what_matters_first(home):
    for name, text in TALK:
        await home(text, name, room="family", addressed=False)
    await chatter(home, 30)
    missed = await home("what did i miss in the family chat today", "Mia")
    order = [
        missed.text.index(words)
        for words in ("Tom: “mia can you feed", "stay over sat” Sarah: “fine yes”", "vet is on friday")
    ]
    assert order == sorted(order) and missed.places == [("Mia", None)]
    assert "missed nothing" in (await home("/catchup", "Tom")).text
    assert "vet" in (await home("/catchup family 2 hours", "Tom")).text
    home.left.add("Mia")
    assert "vet" not in (await home("/catchup", "Mia")).text


async def test_a_model_reads_3000_lines_in_parts_and_only_cited_points_are_kept(home_with_model, model):
    home = home_with_model
    await home("the vet is on friday at 4", "Sarah", room="family", addressed=False)
    await chatter(home, 3000)

    def points(request):
        lines = [int(number) for number in re.findall(r"(?m)^(\d+)\. .*vet", request.last)]
        return {
            "points": [
                {"kind": "date", "text": "The vet is on Friday at 16:00", "lines": lines},
                {"kind": "news", "text": "Made up", "lines": [99999]},
            ]
        }

    model.structured["catch_up"] = points
    missed = (await home("/catchup", "Mia")).text
    assert missed.endswith("Dates\n\n• The vet is on Friday at 16:00 (Sarah)") and "3,001" in missed


async def test_a_repeat_is_on_the_agenda_however_far_ahead_and_however_often(offline):
    await offline("/remind every day at 8 and 20 to take the pills")
    await offline("/remind every 30 minutes to stretch")
    lines = (await offline("/agenda 1 September")).text.splitlines()
    assert lines == ["Routines", "", "• stretch: every 30 minutes", "• take the pills: every day at 08:00 and 20:00"]
