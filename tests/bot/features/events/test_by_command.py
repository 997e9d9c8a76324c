import json

import pytest

PIANO = "/event every Monday 16:30-17:15 Klavier für Anfänger; who: Lena; takes: Jonas; place: Musikschule"


async def test_a_series_is_added_swapped_moved_and_cancelled_and_each_step_can_be_undone(family):
    added = await family.in_room(PIANO)
    assert added.text == (
        "📅 Added. Klavier für Anfänger: every Monday at 16:30, from Mon, 15 Mar 2027 16:30–17:15; "
        "for Lena; taken by Jonas; at Musikschule"
    )
    assert "has that already" in (await family.in_room(PIANO, "jonas")).text
    swapped = await family.in_room("/event change klavier on 22 March; takes: me", "helga")
    assert ("sarah", None) in swapped.places and swapped.text.count("Musikschule") == 0
    assert "Changed. Klavier für Anfänger: on Mon, 22 Mar 2027 16:30–17:15, taken by helga" in swapped.text
    asked = await family.in_room("/event move klavier to Tuesday 17:00")
    assert asked.buttons == ["Only Mon 15 Mar", "Every time", "Cancel"]
    await family.press("Only Mon 15 Mar", "sarah")
    both = [
        "Tue 16 Mar",
        "• 17:00–17:45: Klavier für Anfänger (Lena; taken by Jonas; at Musikschule)",
        "Mon 22 Mar",
        "• 16:30–17:15: Klavier für Anfänger (Lena; taken by helga; at Musikschule)",
    ]
    assert await family.agenda() == both
    await family.in_room("/event cancel klavier on 22 March", "jonas")
    assert await family.agenda() == both[:2]
    await family.in_room("/undo", "jonas")
    assert (await family.in_room("/event cancel klavier")).buttons == ["Undo"]
    assert await family.agenda() == ["I know of nothing in that time."]
    await family.press("Undo", "sarah")
    assert await family.agenda() == both
    assert "(Lena, in family; taken by Jonas" in (await family.agenda("16 March", "helga", None))[1]
    assert "every Monday at 16:30" in (await family("/recall Klavier", "jonas")).text


async def test_the_agenda_is_by_day_with_routines_folded_for_any_stretch(family):
    await family.in_room("/event every weekday 7:45 School run; takes: Sarah")
    await family.in_room("/event 12-14 March Ski trip; who: Jonas")
    await family.in_room("/event every Friday Bin day")
    await family.in_room("/event 明天下午三点 看牙；参加：小明", "helga")
    assert await family.agenda("this week") == [
        "Thu 11 Mar",
        "• 15:00: 看牙 (小明)",
        "Fri 12 Mar",
        "• Ski trip (until Sun 14 Mar; Jonas)",
        "• Bin day",
        "Routines",
        "• School run: every weekday at 07:45 (taken by Sarah)",
    ]
    await family.wait(days=3)
    assert await family.agenda("today") == ["Sat 13 Mar", "• Ski trip (until Sun 14 Mar; Jonas)"]
    assert "• 15:00: 看牙 (小明)" in await family.agenda("the last 3 days")
    await family.in_room("/event every Sunday 10:00 Swim")
    long = await family.agenda("14 March 2027 to 31 December 2029")
    assert long[-4] == "There are 46 more. For those, send /agenda 2027-10-08 to 2029-12-31"
    assert long[-1] == "Repeating events are listed only until 14 Mar 2028."
    assert (await family.agenda(long[-4].partition("/agenda ")[2]))[:2] == ["Fri 8 Oct", "• Bin day"]


async def test_a_clash_and_a_child_with_nobody_to_take_them_are_pointed_out_and_nothing_else_is(family):
    await family.in_room(PIANO)
    quiet = [
        "Monday 16:30 Flöte; who: Ben; takes: Jonas; place: Musikschule",
        "Monday 16:30 Chor; who: helga",
        "Monday 17:15 Elternabend; who: Jonas",
        "Monday School trip; who: Lena",
        "Monday 16:45 Geschenk für Lena kaufen",
        "Tuesday 15:00 Reiten; who: Lena; takes: -",
    ]
    for words in quiet:
        assert "⚠️" not in (await family.in_room(f"/event {words}")).text
    assert "⚠️" not in "".join(await family.agenda())
    clash = await family.in_room("/event 22 March 16:00-17:00 Jonas dentist")
    assert clash.text.endswith("22 Mar 2027: jonas also has “Klavier für Anfänger” at 16:30.")
    assert "Nobody is taking Lena yet" in (await family.in_room("/event Thursday 14:00 Zahnarzt; who: Lena")).text
    await family.in_room("/event change klavier on 22 March; takes: ?", "jonas")
    assert [line.partition("⚠️ ")[2] for line in await family.agenda() if "⚠️" in line] == [
        "Nobody is taking Lena yet.",
        "Nobody is taking Lena yet.",
    ]


async def test_a_private_event_shows_in_no_room_and_a_rooms_is_changed_from_private(family):
    await family("/event Friday 15:00 Therapie", "jonas")
    shared = await family("/event Friday 15:00 Einkauf; who: jonas; room: family", "jonas")
    assert "also has “Therapie”" in shared.text and shared.places == [("jonas", None)]
    assert await family.agenda(user="jonas") == ["Fri 12 Mar", "• 15:00: Einkauf (jonas)"]
    assert "no coming event" in (await family.in_room("/event cancel Therapie", "jonas")).text
    assert "Therapie" not in (await family.in_room("/event", "jonas")).text
    asked = await family("/event change Einkauf; takes: sarah", "jonas")
    assert [each["user"] for each in asked["sent"] if "as a driver" in each["text"]] == ["sarah"]
    await family("/undo", "jonas")
    await family("/event move Einkauf to Saturday", "helga")
    assert await family.agenda() == ["Sat 13 Mar", "• 15:00: Einkauf (jonas)"]
    await family.invite_everyone()
    await family.room("family", "sarah", "jonas")
    assert "no coming event" in (await family("/event cancel Einkauf", "helga")).text


async def test_in_a_moderated_room_anothers_change_is_a_request(family):
    await family.in_room("/moderate on")
    await family.in_room(PIANO)
    for words in ("cancel klavier on 15 March", "move klavier on 22 March to 18:00"):
        assert ("sarah", None) in (await family.in_room(f"/event {words}", "jonas")).places
        assert "18:00" not in "".join(await family.agenda())
        await family.press("Apply", "sarah")
    assert [line[:13] for line in await family.agenda()] == ["Mon 22 Mar", "• 18:00–18:45"]


async def test_what_cannot_be_read_or_is_unclear_changes_nothing(family):
    await family.in_room("/event Friday 9:00 Dentist; who: Lena; takes: -")
    await family.in_room("/event 18 March 9:00 Dentist; who: Jonas")
    before = await family.agenda()
    refusals = {
        "Monday and Thursday 16:00 football": "I need one coming day",
        "Friday 25:00 football": "I need one coming day",
        "Elternabend 18.3. 19:30": "I need one coming day",
        "Töpfern freitag 15:00": "I need one coming day",
        "dentist cancel friday": "put the verb first",
        "cancel dentist Jonas during the holidays": "can't read “the holidays”",
        "every hour football": "no more often",
        f"Friday 9:00 {'x' * 300}": "200 characters",
        "Friday 9:00 football; room: work": "Which room",
        "move dentist on Friday to sometime": "can't read “sometime”",
        "cancel dentist Jonas on 8900-03-01": "Which one",
        "tomorrow for 38000 weeks X": "ten years",
        "cancel dentist": "Which one",
        "cancel dentsit Jonas": "Which one",
        "cancel dentist Jonas on Friday": "doesn't take place then",
    }
    for words, answer in refusals.items():
        assert answer in (await family.in_room(f"/event {words}")).text, words
    assert await family.agenda() == before
    await family.in_room("/event cancel dentist on Friday")
    assert await family.agenda() == before[2:]


async def test_a_time_that_was_given_before_the_zone_was_known_stays_on_the_clock(start):
    talk = await start(model="none", timezone=None)
    assert "/timezone" in (await talk("/event every Monday 16:30 Piano")).text
    await talk("/timezone Pacific/Auckland")
    assert "16:30: Piano" in (await talk("/agenda")).text
    await talk("/timezone Australia/Sydney")
    assert "14:30: Piano" in (await talk("/agenda")).text


async def test_a_reminder_that_hangs_on_a_series_follows_each_change_to_it(family):
    def times(report):
        return [at[5:] for at in report.reminders["pack the music"]]

    await family.in_room(PIANO)
    await family.in_room("/event Friday 15:00 Zahnarzt")
    await family("/remind 2 hours before Zahnarzt", "jonas")
    first = await family("/remind an hour before Klavier to pack the music", "jonas")
    assert times(first) == ["03-15T15:30", "03-22T15:30", "03-29T15:30"]
    swapped = await family.in_room("/event change klavier on 15 March; takes: helga")
    added = await family.in_room("/event 19 March 9:00 Zahnarzt; who: helga")
    assert swapped.places == added.places == [("sarah", "family")]
    await family.in_room("/event cancel klavier on 22 March")
    moved = await family.in_room("/event move klavier on 15 March to Tuesday 18:00")
    assert "I've changed the reminder" in moved.text
    assert times(await family("/reminders", "jonas")) == ["03-16T17:00", "03-29T15:30", "04-05T15:30"]
    await family.in_room("/undo")
    assert times(await family("/reminders", "jonas")) == ["03-15T15:30", "03-29T15:30", "04-05T15:30"]
    await family.in_room("/event move Zahnarzt on Friday to 16:00")
    assert await family.agenda("Friday", "jonas", None) == [
        "Fri 12 Mar",
        "• 16:00: Zahnarzt (in family; reminder 14:00)",
    ]
    assert "pack the music" in (await family.wait("jonas", days=5, hours=2)).text
    assert "Shall I" in (await family.in_room("/event cancel klavier")).text


@pytest.mark.parametrize("moderate", ["on", "off"])
async def test_an_event_outlives_the_erasure_of_someone_who_changed_it(family, everything_stored, moderate):
    await family.in_room(f"/moderate {moderate}")
    await family.in_room(PIANO)
    await family.in_room("/event change klavier on 15 March; place: bei Großtante Özlem", "helga")
    if moderate == "on":
        await family.press("Apply", "sarah")
    await family.in_room("/event cancel klavier on 22 March")
    assert "zlem" in await everything_stored()
    await family("/forget everything", "helga")
    await family.press("Forget", "helga")
    assert "zlem" not in await everything_stored()
    day, lesson = await family.agenda()
    assert day == "Mon 15 Mar" and lesson.startswith("• 16:30–17:15: Klavier für Anfänger (Lena; taken by Jonas")
    assert "Özlem" not in lesson


async def test_a_series_is_exported_and_imported_with_its_exceptions(family):
    await family(PIANO, "jonas")
    await family("/event move klavier on 22 March to 18:00", "jonas")
    before, people = await family.agenda(room=None, user="jonas"), family.kith.memory.people
    records = [record async for record in people.export((await family.person("jonas")).id)]
    await family("hello", "helga")
    await people.restore((await family.person("helga")).id, json.loads(json.dumps(records, default=str)))
    assert await family.agenda(room=None, user="helga") == before


async def test_a_cancelled_event_puts_in_doubt_only_what_names_it(family):
    for words in (
        "14:30 Taxi to Zahnarzt; who: Lena",
        "15:00 Zahnarzt; who: Lena; takes: Jonas",
        "16:00 Reiten; who: Lena",
    ):
        await family.in_room(f"/event Friday {words}")
    await family.in_room("/event Friday 17:00 Zahnarzt; who: Jonas")
    await family("/remind Saturday at 9 pay Jonas and Lena")
    cancelled = await family.in_room("/event cancel Zahnarzt Lena")
    assert [each["text"].count("Taxi") for each in cancelled["sent"]] == [0, 1] and "pay" not in cancelled.text
    assert ["out of date" in line for line in (await family.agenda())[1:]] == [True, False, False]


async def test_hurried_forms_are_read_and_another_event_can_give_the_days_of_a_break(family):
    await family.in_room("/event mondays 17-18 Judo, who lena, takes helga")
    await family.in_room("/event 20 to 28 March Osterferien")
    await family.in_room("/event saturday 22:00-06:00 Nachtschicht")
    await family.in_room("/event remove judo during osterferien")
    lessons = [line for line in await family.agenda("next 21 days") if "Judo" in line]
    assert lessons == ["• 17:00–18:00: Judo (lena; taken by helga)"] * 2
    await family.wait(days=3, hours=12)
    assert await family.agenda("today") == ["Sun 14 Mar", "• until 06:00: Nachtschicht"]


async def test_a_time_that_is_as_usual_again_is_named(family):
    await family.in_room(PIANO)
    await family.in_room("/event change klavier on 22 March; takes: helga")
    back = await family.in_room("/event change klavier on 22 March; takes: Jonas")
    assert "Changed. Klavier für Anfänger: on Mon, 22 Mar 2027 16:30–17:15, taken by Jonas" in back.text


async def test_a_cancelled_time_stays_cancelled_when_the_series_ends_later(family):
    await family.in_room(PIANO)
    await family.in_room("/event cancel klavier on 22 March")
    assert "until 28 March" in (await family.in_room("/event cancel klavier from 29 March")).text
    assert await family.agenda("10 March to 30 April") == [
        "Mon 15 Mar",
        "• 16:30–17:15: Klavier für Anfänger (Lena; taken by Jonas; at Musikschule)",
    ]
