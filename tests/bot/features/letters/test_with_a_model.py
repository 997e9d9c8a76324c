"""It is Wednesday 10 March 2027, 14:20 in Lisbon."""

import json

from adapters.common.inbound import as_forwarded
from tests.stand_ins.model import Fail, call
from tests.talking import learns

LETTER = """Oakfield Primary School
8 March 2027
Dear parents of Year 3,
Sports day is on Wednesday 12 May, from 9.30 to 12.00 on the top field.
Our zoo trip costs £12.50, to be paid by Friday 19 March. Please return the consent form by Thursday.
Swimming is every Tuesday at 2pm from 20 April to 25 May, except on 4 May.
"""
SPORTS = {"quote": "Wednesday 12 May", "title": "Sports day", "day": "2027-05-12", "weekday": "WE", "starts": "09:30"}
SPORTS |= {"ends": "12:00", "place": "the top field", "goes": ["Lena"]}
PAY = {"kind": "payment", "quote": "by Friday 19 March", "title": "Pay for the zoo", "amount": "£12.50"}
PAY |= {"day": "2027-03-19"}
# The model has counted from the wrong day.
FORM = {"kind": "return", "quote": "by Thursday", "title": "Return the form", "day": "2027-03-18"}
FORM |= {"relative": "Thursday"}
SWIM = {"quote": "every Tuesday at 2pm", "title": "Swimming", "day": "2027-04-20", "starts": "14:00"}
SWIM |= {"repeat": "FREQ=WEEKLY;BYDAY=TU", "last_day": "2027-05-25", "not_on": ["2027-05-04"]}


def reads(model, *lines, **fields):
    """A line's `event` is here a word of that event's title."""

    def answer(request):
        listed = json.loads(request.last)["calendar"]
        numbers = [next((n for n, each in enumerate(listed, 1) if line.get("event", "?") in each), 0) for line in lines]
        numbered = [line | {"event": number} for line, number in zip(lines, numbers, strict=True)]
        return {"written_on": "2027-03-08", "lines": numbered, **fields}

    model.structured["letter"] = answer


async def events(talk, user="sarah", room=None):
    return [line for line in (await talk("/event", user, room=room)).text.splitlines() if " 2027" in line]


async def test_a_letter_gives_one_card_that_anyone_adds_once_and_a_later_one_moves_its_dates(start, model, file):
    talk = await start()
    await talk.room("family", "sarah", "jonas", admins=["sarah"])
    await talk("/event 12 May 10:00 Dentist; who: Lena", "jonas", room="family")
    reads(model, SPORTS, PAY, FORM, SWIM)
    [card] = (await talk("for Lena", "sarah", room="family", file=file(LETTER)))["sent"]
    assert card["text"].splitlines()[2:] == [
        "1. 📅 Sports day: Wed, 12 May 2027 09:30–12:00; for Lena; at the top field",
        "2. 💰 Pay for the zoo (£12.50): Fri, 19 Mar 2027",
        "3. 📝 Return the form: Thu, 11 Mar 2027",
        "4. 📅 Swimming: every Tuesday at 14:00, until 25 May 2027, from Tue, 20 Apr 2027 14:00; "
        "not on Tue, 4 May 2027",
    ]
    assert card["buttons"] == ["Add all", "Drop 1", "Drop 2", "Drop 3", "Drop 4"]
    assert (model.asked(), model.asked("letter")[0].tools, len(await events(talk, room="family"))) == ([], [], 1)
    assert "3. Dropped: Return the form" in (await talk(user="jonas", room="family", press="Drop 3")).text

    restarted = await start()
    restarted.session.channel.last_buttons.update(talk.session.channel.last_buttons)
    await restarted.room("family", "sarah", "jonas", admins=["sarah"])
    await restarted.post_press("Add all", "jonas")
    await restarted.post_press("Add all", "jonas")
    talk, report = restarted, await restarted.wait("jonas", seconds=1)
    assert (report.text.count("Added."), report.text.count("has been used")) == (3, 1)
    assert "Lena also has “Dentist” at 10:00" in report.text
    assert report.reminders == {"Due tomorrow: Pay for the zoo (£12.50)": ["2027-03-18T18:00"]}
    assert (await talk("/agenda 18 to 19 March", "sarah", room="family")).text.count("Pay for the zoo") == 1
    planned = await events(talk, room="family")

    reads(model, SPORTS | {"event": "Sports", "title": "Games"}, PAY, SWIM | {"event": "Swimming"})
    assert "nothing new" in (await talk(as_forwarded(LETTER), "jonas", room="family")).text

    later = "Sports day moves to 19 May. You now have until 25 March to pay. No swimming on 27 April."
    reads(
        model,
        {"event": "Sports", "quote": "moves to 19 May", "day": "2027-05-19"},
        {"event": "Pay", "kind": "payment", "quote": "until 25 March", "day": "2027-03-25"},
        {"event": "Swimming", "quote": "No swimming", "occurrence": "2027-04-27", "cancelled": True},
    )
    card = (await talk(as_forwarded(later), "sarah", room="family")).text
    assert "Sports day: Wed, 12 May 2027 09:30–12:00 → Wed, 19 May 2027 09:30–12:00" in card
    assert "Swimming: Tue, 27 Apr 2027 14:00 → cancelled" in card
    report = await talk(user="sarah", room="family", press="Add all")
    assert report.reminders == {"Due tomorrow: Pay for the zoo (£12.50)": ["2027-03-24T18:00"]}
    moved = await events(talk, room="family")
    assert len(moved) == 4 and all(day in str(moved) for day in ("19 May", "25 Mar", "not on Tue, 27 Apr"))
    await talk("/undo", "sarah", room="family")
    assert await events(talk, room="family") == planned
    assert list((await talk("/reminders", "jonas")).reminders.values()) == [["2027-03-18T18:00"]]


async def test_from_private_only_a_rooms_button_reaches_the_room_and_one_undo_takes_all_back(talk, model, file):
    await talk.room("family", "sarah", "jonas")
    await talk("/help", "jonas", room="family")
    reads(model, SPORTS, PAY, FORM)
    report = await talk(user="sarah", file=file(LETTER))
    assert report.buttons[:2] == ["Add all", "Add all to family"] and "Lena" not in report.text
    report = await talk.press("Add all", "sarah")
    assert report.reminders["Due tomorrow: Return the form"] == ["2027-03-10T18:00"]
    assert (len(await events(talk)), await events(talk, "jonas", "family")) == (3, [])
    assert ((await talk("/undo", "sarah")).reminders, await events(talk)) == ({}, [])

    await talk.wait("sarah", hours=5)
    model.chat = [call("plan_letter", more=False)]
    assert "3. 📝 Return the form" in (await talk("put that letter in the calendar", "sarah")).text
    model.chat, model.structured["check_request"] = [call("change_plan", drop=[2], more=False)], {"asked_for": True}
    assert "2. Dropped" in (await talk("we have paid already", "sarah")).text
    report = await talk.press("Add all to family", "sarah")
    assert report.reminders == {"Due tomorrow: Return the form": ["2027-03-10T19:30"]}
    assert len(await events(talk, "jonas", "family")) == 2
    assert (await talk.wait("sarah", minutes=15)).places == [("sarah", "family")]

    reads(model, {"event": "Sports", "quote": "19 May", "day": "2027-05-19"}, PAY)
    report = await talk(user="sarah", file=file(LETTER.replace("12 May", "19 May")))
    assert "version 2" in report.text and "→ Wed, 19 May 2027 09:30–12:00 (family)" in report.text
    report = await talk.press("Add all", "sarah")
    assert report.buttons == ["Add all to family", "Drop 1"] and "12 May" in str(await events(talk, room="family"))
    await talk.press("Add all to family", "sarah")
    assert "19 May" in str(await events(talk, room="family"))


async def test_a_line_that_the_letter_does_not_bear_out_is_counted_and_left_out(talk, model, file, everything_stored):
    text = "Liebe Eltern, der Elternabend ist am Dienstag, 22.04. um 19:30 Uhr. Das Fest war am 1. März. 12 € bitte."
    evening = {"quote": "Dienstag, 22.04.", "title": "Elternabend", "day": "2027-04-22", "weekday": "TU"}
    wrong = [{"quote": "am Montag"}, {"day": "2027-04-31"}, {"amount": "21 €"}, {"starts": "25:00"}, {"title": ""}]
    wrong += [{"repeat": "FREQ=SECONDLY"}, {"cancelled": True}, {"last_day": "2027-04-01"}, {"day": "9999-01-01"}]
    past = {"quote": "am 1. März", "title": "Fest", "day": "2027-03-01"}
    reads(model, evening | {"place": "Aula"}, past, *(evening | each for each in wrong))
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    card = (await talk(file=file(f"{text}\ntoken {secret}\n" + "Bitte lesen. " * 1000))).text
    assert "Elternabend: Thu, 22 Apr 2027 ⚠️ The letter says Tuesday, but that date is Thu 22 Apr." in card
    assert all(note in card for note in ("has passed: 1.", "a real date: 9.", "only the first 12,000 characters"))
    assert secret not in model.asked("letter")[0].text + str(await everything_stored())


async def test_what_cannot_be_a_letter_costs_no_call_and_a_question_is_still_answered(talk, model, file):
    reads(model, PAY)
    await talk.room("family", "ana", "bo")
    await talk(file=file("date,cost\n19 March,12.50", "costs.csv"))
    await talk(file=file("Step 1 of the manual is to read it all. " * 2000, "manual.txt"))
    await talk(file=file("Nothing here has a figure.", "poem.txt"))
    assert (await talk(as_forwarded(LETTER), room="family", addressed=False, id="f"))["sent"] == []
    assert model.asked("letter") == []

    model.chat = [call("plan_letter", more=False)]
    assert "Pay for the zoo" in (await talk("calendar, please", "bo", room="family", reply_to="f")).text
    reads(model, PAY, asks_more=True)
    model.chat = ["It is £12.50."]
    card, answer = (await talk(f"how much is it?\n\n{as_forwarded(LETTER)}"))["sent"]
    assert (card["buttons"][0], answer["text"]) == ("Add all", "It is £12.50.")
    reads(model, PAY, is_letter=False)
    assert (await talk(LETTER)).text == "Noted."
    reads(model, PAY)
    learns(model, Sports={})
    report = await talk(LETTER, "bo")
    assert (len(report["sent"]), "Pay for the zoo" in report.text, report.facts) == (1, True, {})
    model.structured["letter"] = Fail(400)
    assert "without a model" in (await talk(as_forwarded(LETTER), "cy")).text
