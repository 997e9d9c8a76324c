from datetime import timedelta

from bot.core.services.shared.followers import FollowerReach, ThingRevision
from bot.core.turn_factory import TurnFactory
from bot.features.events.followers import EventFollowers
from tests.stand_ins.model import call
from tests.talking import judges, learns, tracks_once


def details(**fields):
    return [{"name": name, "value": value} for name, value in fields.items()]


PIANO = {
    "subject": "Lena",
    "attribute": "piano lesson",
    "when": "2027-03-14T16:30",  # The model is a day out, and the rule puts that right.
    "repeat": "FREQ=WEEKLY;BYDAY=MO",
    "details": details(title="Piano", goes="Lena", takes="Jonas"),
}


async def overhear(family, text, user="sarah"):
    await family.in_room(text, user, addressed=False)
    return await family.wait(hours=1)


def changes(model, **change):
    def last_line(request):
        return int(request.last.rpartition("NEW MESSAGES")[2].strip().splitlines()[-1].partition(".")[0])

    tracks_once(model, lambda request: {"events": [{"item": 1, "line": last_line(request), **change}]})


async def days(family):
    lines = await family.agenda("next 21 days")
    return [f"{day[4:]} {line[2:]}" for day, line in zip(lines[::2], lines[1::2], strict=True)]


async def test_an_overheard_series_reaches_the_agenda_and_news_of_one_time_changes_only_that(family_with_model, model):
    family = family_with_model
    learns(model, mondays=PIANO, drive={"when": "2027-03-22T16:30", "subject": "Lena"})
    await overhear(family, "mondays lena has piano 16:30, jonas drives")
    assert (await days(family))[0] == "15 Mar 16:30: Piano (Lena, told by sarah; taken by Jonas; overheard)"
    assert "EVENTS" not in model.asked("extract")[-1].last

    changes(model, on="2027-03-22", takes="Helga")
    await family.in_room("/event 22 March 16:30 Chor; who: helga")
    heard = await family.in_room("I will drive her on the 22nd", "helga", addressed=False)
    [told] = [each for each in heard["sent"] if each["user"] == "helga"]
    assert "also has “Chor”" in told["text"] and (told["room"], told["buttons"]) == (None, ["Undo"])
    await family.in_room("/event cancel Chor")
    assert "Piano: every Monday at 16:30" in model.asked("extract")[-1].last

    # A judge that takes one cancelled lesson for the end of them all is overruled.
    judges(model, "retracts", "Piano")
    changes(model, on="2027-03-29", cancelled=True)
    await overhear(family, "there is no piano on easter monday", "jonas")
    assert await days(family) == [
        "15 Mar 16:30: Piano (Lena; taken by Jonas)",
        "22 Mar 16:30: Piano (Lena; taken by Helga)",
    ]

    assert "no longer true" not in (await family.in_room("/recall drive her on the 22nd")).text

    # Saying it again loses no exception.
    judges(model, "replaces", "Piano")
    await overhear(family, "as always, mondays is piano")
    assert [line[:6] for line in await days(family)] == ["15 Mar", "22 Mar"]
    changes(model, on="all", cancelled=True)
    await overhear(family, "Lena has given up piano", "jonas")
    assert await family.agenda() == ["I know of nothing in that time."]
    await family("/undo", "jonas")
    assert len(await days(family)) == 2


async def test_a_tool_adds_and_changes_an_event_and_the_reading_does_not_add_it_again(family_with_model, model):
    family = family_with_model
    learns(model, montags=PIANO, Mittwoch={"when": "2027-03-17T16:30", "subject": "Lena"})
    model.chat = [call("change_event", action="add", title="Klavier", when="montags 16:30")]
    model.chat += [
        call("change_event", action="add", title="Klavier", when="every Monday 16:30", goes="Lena", takes="?")
    ]
    assert "Nobody is taking Lena yet" in (await family.in_room("Lena hat montags 16:30 Klavier", "helga")).text
    assert "Write times in English" in model.asked()[1].last
    model.chat = [call("change_event", action="change", title="klavier", on="Monday", when="Wednesday", takes="me")]
    await family.in_room("diese Woche am Mittwoch, ich fahre", "helga")
    await family.wait(hours=1)
    assert [line.partition(" ⚠️")[0] for line in await days(family)] == [
        "17 Mar 16:30: Klavier (Lena; taken by helga)",
        "22 Mar 16:30: Klavier (Lena)",
        "29 Mar 16:30: Klavier (Lena)",
    ]


async def test_talk_moves_an_event_that_a_command_made_and_keeps_its_particulars(family_with_model, model):
    family = family_with_model
    await family.in_room("/event Thursday 10:00-11:00 Physio; who: Helga; takes: Jonas; place: Praxis Müller")
    learns(model, moved={"when": "2027-03-12T09:00", "subject": "Physio", "kind": "event", "communal": True})
    judges(model, "replaces", "Physio")
    await overhear(family, "physio has moved to friday at 9", "jonas")
    assert await days(family) == ["12 Mar 09:00–10:00: Physio (Helga; taken by Jonas; at Praxis Müller)"]


async def test_anyone_may_take_someone_to_their_own_appointment_but_only_they_move_it(family_with_model, model):
    family = family_with_model
    learns(model, Physio={"when": "2027-03-11T10:00", "attribute": "physio", "details": details(title="Physio")})
    await overhear(family, "Ich habe morgen um 10 Physio", "helga")
    assert "only helga can move or cancel it" in (await family.in_room("/event cancel physio")).text
    await family.in_room("/event change physio; takes: me")
    await family.in_room("/event tomorrow 10:00-19:00 Physio; place: Pub", "jonas")
    assert "only helga can move or cancel it" in (await family.in_room("/event move physio to 12:00")).text
    assert await days(family) == ["11 Mar 10:00: Physio (helga; taken by sarah)"]
    assert "Onkologie" in (await family("/event change physio; place: Onkologie", "helga")).text
    assert "Onkologie" not in "".join(await family.agenda()) + (await family.in_room("/audit")).text


async def test_an_event_that_a_room_hears_again_in_other_words_has_only_those_words_there(family_with_model, model):
    family = family_with_model
    secret = {"when": "2027-03-12T15:00", "attribute": "doctor", "details": details(title="Biopsy", place="Oncology")}
    learns(model, biopsy=secret, doctor={**secret, "details": details(title="Doctor")})
    await family("my biopsy is on friday at 3", "jonas")
    judges(model, "same", "biopsy")
    await overhear(family, "I am at the doctor on friday at 3", "jonas")
    assert await days(family) == ["12 Mar 15:00: Doctor (jonas; overheard)"]
    followers, jonas = family.kith.get(EventFollowers), await family.context("jonas")
    [biopsy] = await followers.within(jonas, FollowerReach([jonas.person.id], [], None))
    later = ThingRevision(at=biopsy.at + timedelta(hours=1))
    await family.kith.get(TurnFactory).run(jonas, lambda turn: followers.revise(turn, biopsy, later, None))
    assert "17:00" in (await family("/event move biopsy to an hour later", "jonas")).text
    assert "Biopsy" not in "".join(await family.agenda()) + (await family.in_room("/audit")).text


async def test_what_a_second_person_says_of_an_event_makes_no_second_event(family_with_model, model):
    family, vet = family_with_model, {"subject": "vet", "kind": "event", "communal": True}
    days_only = vet | {"when": "2027-03-12", "details": details(title="Vet")}
    learns(model, booked=days_only, Tierarzt=days_only | {"details": []}, sharp=vet | {"when": "2027-03-12T15:00"})
    await overhear(family, "vet is booked for friday")
    judges(model, "same", "booked")
    await overhear(family, "Freitag ist Tierarzt", "helga")
    assert await days(family) == ["12 Mar Vet (overheard)"]
    judges(model, "refines", "booked")
    await overhear(family, "the vet is at 3 sharp", "jonas")
    assert await days(family) == ["12 Mar 15:00: Vet (overheard)"]
    await family.in_room("/event cancel vet")
    assert await family.agenda() == ["I know of nothing in that time."]


async def test_a_line_can_change_one_event_and_tell_of_another_whose_offer_shows_its_clash(family_with_model, model):
    family = family_with_model
    await family.in_room("/event every Monday 16:30 Judo; who: Emil; takes: jonas")
    await family.in_room("/event Monday 16:00-17:00 Telefonat; who: jonas")
    learns(model, barber={"when": "2027-03-15T16:30", "details": details(title="Barber", goes="jonas")})
    changes(model, on="2027-03-15", takes="?")
    heard = await family.in_room("got the barber on monday, can someone do judo?", "jonas", addressed=False)
    assert "for jonas ⚠️ jonas also has “Telefonat” at 16:00." in heard.text + (await family.wait(minutes=5)).text
    assert [line.split()[2] for line in (await family.agenda("Monday"))[1:]] == ["Telefonat", "Judo", "Barber"]
