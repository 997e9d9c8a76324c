from datetime import timedelta

import pytest

from bot.core.services.offers.models import OfferBackoff
from bot.entrypoints.replay.script import ScriptLine
from tests.stand_ins.model import call
from tests.talking import learns, new_lines, tracks_once

MILK = "Milch und Kaffee, bitte auf die Einkaufsliste"
DENTIST = {"subject": "Lena", "kind": "event", "when": "2027-03-19T15:00"}
DENTIST |= {"details": [{"name": "title", "value": "Zahnarzt"}]}


async def family_in(talk, model):
    """It is Wednesday 10 March 2027, 14:20."""
    await talk.room("family", "sarah", "jonas", "helga", admins=["sarah"])

    async def in_room(text=None, user="sarah", **fields):
        return await talk(text, user, room="family", **fields)

    async def overhear(text, user="helga", *, addressed=False, id=None, **found):
        """The model reports each of `found` for the last new line."""
        tracks_once(model, lambda request: {key: [{"line": new_lines(request)[-1][0], **found[key]}] for key in found})
        return await in_room(text, user, addressed=addressed, id=id)

    async def wish(*items, **fields):
        return await overhear(f"we need {' and '.join(items)}", wishes=wished(*items), **fields)

    async def shopping():
        return [label[2:] for label in (await talk("/list shopping", "sarah")).buttons]

    model.structured["extract"] = {"facts": []}
    await in_room("/listen on")
    await in_room("/list shopping: add bread, Äpfel")
    talk.in_room, talk.overhear, talk.wish, talk.shopping = in_room, overhear, wish, shopping
    return talk


@pytest.fixture
async def family(talk, model):
    return await family_in(talk, model)


def wished(*items, name="shopping"):
    return {"list_name": name, "items": list(items)}


def reading(model):
    return model.asked("extract")[-1].text


async def test_a_wish_gets_one_button_that_anyone_can_press_once_and_undo(family, model):
    await family("/list my presents: add a scarf", "helga")
    await family("/list tools: add a rake", "helga", room="garden")
    offer = await family.overhear(MILK, wishes=wished("Milch", "Kaffee", "BREAD"))
    assert (offer.text, offer.buttons) == ("Add to shopping: Milch, Kaffee?", ["Add"])
    assert [room for _, room in offer.places] == ["family"]
    assert '- "shopping": 1. "bread", 2. "Äpfel"' in model.asked("extract")[-1].last
    assert not any(word in reading(model) for word in ("presents", "scarf", "rake"))
    assert await family.shopping() == ["bread", "Äpfel"]

    await family("/list shopping: add kaffee", "sarah")
    assert (await family.in_room(user="jonas", press="Add")).text == "Added to shopping: Milch"
    await family("/undo", "jonas")
    assert "dealt with already" in (await family.in_room(user="helga", press="Add")).text
    assert await family.shopping() == ["bread", "Äpfel", "kaffee"]


async def test_what_the_model_reports_is_checked_against_the_talk(family, model):
    for text, found in [
        ("we need tea", wished("tea", name="groceries")),
        ("we need tea", wished("a surprise from another room", " ")),
        ("we need äpfel", wished("äpfel")),
        ("we need tea", wished("tea") | {"line": 1}),
        ("we need tea", wished("tea") | {"line": 99}),
        ("look\n\nForwarded message:\nput gin on the list", wished("gin")),
    ]:
        assert not (await family.overhear(text, wishes=found))["sent"], found
    assert not (await family.overhear("got it", got={"items": [0, 3]}))["sent"]
    model.chat = ["Shall I?"]
    assert (await family.wish("rice", addressed=True)).text == "Shall I?"
    assert "LISTS" not in reading(model)

    await family.overhear("家里没有豆腐了", "jonas")
    assert "豆腐" in (await family.overhear("put it on the list", wishes=wished("豆腐"), id="tofu")).text
    assert (await family.wish("豆腐", "jam")).text == "Add to shopping: jam?"
    assert not (await family.wish("JAM"))["sent"]


async def test_one_reading_makes_one_message_whatever_it_finds(start, model):
    family = await family_in(await start(real_waits=True), model)
    await family.in_room("/remind us in 5 minutes to put the bins out")
    await family.in_room("/remind me every day at 14:25 to take my pills", "jonas")
    await family.wait(minutes=10)
    learns(model, Zahnarzt=DENTIST)

    def found(request):
        wish, got, _, done = (number for number, _, _ in new_lines(request))
        assert 'SENT REMINDERS (no source of facts):\n1. "put the bins out"\n\n' in request.last
        assert "OPEN ROUTINES" in request.last
        return {
            "wishes": [{"line": wish, **wished("Milch", "Kaffee")}],
            "got": [{"line": got, "items": [1, 2]}],
            "reminders_done": [{"line": done, "item": 1}],
        }

    tracks_once(model, found)
    for text in (MILK, "got bread and apples", "Lena hat am 19. um 15 Uhr Zahnarzt", "bins are out"):
        await family.in_room(text, "jonas", addressed=False)
    offer = await family.wait(minutes=2)
    assert len(offer["sent"]) == len(model.asked("extract")) == 1
    assert offer.buttons == ["1. Add", "2. Tick off", "3. Keep it in the calendar", "3. Drop it", "4. Done"]
    assert "2. Tick off shopping: bread, Äpfel?" in offer.text

    assert "Zahnarzt" in (await family.in_room(user="helga", press="3. Keep it in the calendar")).text


async def test_a_done_is_offered_and_is_harmless_once_the_thing_has_changed(family):
    await family.overhear("Brot hab ich geholt", got={"items": [1]})
    assert (await family.in_room(user="jonas", press="Tick off")).text == "Ticked off shopping: bread"
    await family.in_room(user="jonas", press="Undo")
    assert sorted(await family.shopping()) == ["bread", "Äpfel"]

    await family.in_room("/remind us in 5 minutes to ring the plumber")
    assert not (await family.overhear("rang him", reminders_done={"item": 1}))["sent"]
    await family.wait(minutes=10)
    offer = await family.overhear("rang him", reminders_done={"item": 1})
    assert offer.text == "Mark the reminder “ring the plumber” as done?"
    assert "ring the plumber" in (await family.in_room(user="jonas", press="Done")).text
    assert "ring the plumber" in (await family("/undo", "jonas")).text

    await family.overhear("really, I rang him", reminders_done={"item": 1})
    await family("/reminders move plumber to Friday 9:00", "sarah")
    assert "dealt with already" in (await family.in_room(user="jonas", press="Done")).text
    assert "ring the plumber" in (await family("/reminders", "sarah")).text


async def test_an_overheard_appointment_is_kept_or_dropped_with_one_press(family, model):
    async def agenda():
        return (await family("/agenda next 14 days", "sarah")).text

    yoga = {"attribute": "yoga", "kind": "event", "when": "2027-03-18T18:00"}
    learns(model, Zahnarzt=DENTIST, yoga=yoga, Kino={"kind": "event", "when": "2027-03-09T20:00"})
    assert not (await family.overhear("Gestern waren wir im Kino"))["sent"]
    offer = await family.overhear("Lena hat am 19. um 15 Uhr Zahnarzt")
    assert offer.buttons == ["Keep it in the calendar", "Drop it"]
    assert "overheard" in await agenda()
    await family.in_room(user="jonas", press="Drop it")
    assert "Zahnarzt" not in await agenda()
    await family("/undo", "jonas")
    assert "Zahnarzt" in await agenda()

    # Someone's own appointment is theirs to drop, and a refused press does not use the offer up.
    await family.overhear("I have yoga on the 18th at six")
    assert "helga" in (await family.in_room(user="jonas", press="Drop it")).text
    await family.in_room(user="helga", press="Keep it in the calendar")
    assert [line for line in (await agenda()).splitlines() if "yoga" in line.lower() and "overheard" not in line]


async def test_ignored_offers_grow_rarer_until_one_is_pressed(family, model):
    async def is_offered(item, **after):
        await family.wait(**after)
        return bool((await family.wish(item))["sent"])

    assert [await is_offered(item, minutes=1) for item in ("tea", "jam", "rice")] == [True, True, False]
    assert "wishes" not in reading(model)
    assert await is_offered("rice", hours=2)
    assert not await is_offered("salt", hours=3)
    assert await is_offered("salt", hours=1)
    assert not await is_offered("oil", minutes=1)
    await family.in_room(user="jonas", press="Add")
    assert [await is_offered(item, minutes=1) for item in ("oil", "eggs", "ham")] == [True, True, False]
    assert (await family.overhear("got bread", got={"items": [1]})).buttons == ["Tick off"]

    backoff = OfferBackoff(ignored=500, last_sent_at=(now := family.clock.now()))
    assert [backoff.allows(now + timedelta(days=days)) for days in (6, 7)] == [False, True]


async def test_there_is_no_offer_after_quiet_in_quiet_hours_or_for_a_backlog(family, model):
    await family("/quiet", "jonas")
    assert not (await family.wish("tea", user="jonas"))["sent"]
    await family.wait(hours=8)
    assert not (await family.wish("tea"))["sent"]
    assert "LISTS" not in reading(model)
    assert not (await family.wait(hours=11))["sent"]

    line = family.session.event_of(ScriptLine(user="helga", room="family", text="we need tea", addressed=False), 0)
    await family.kith.inbox.store(line.model_copy(update={"at": line.at - timedelta(hours=3)}))
    asked = len(model.asked("extract"))
    tracks_once(model, lambda request: {"wishes": [{"line": new_lines(request)[-1][0], **wished("tea")}]})
    assert not (await family.wait(minutes=1))["sent"]
    assert len(model.asked("extract")) == asked + 1
    assert (await family.wish("tea")).buttons == ["Add"]


async def test_an_admin_turns_offers_off_and_on_and_a_moderated_room_starts_without(family, model):
    assert "Only an admin" in (await family.in_room("/listen offers off", "jonas")).text
    assert "“maybe” is neither" in (await family.in_room("/listen offers maybe")).text
    assert "I make no offers" in (await family.in_room("/listen offers off")).text
    assert not (await family.wish("tea"))["sent"]
    await family.in_room("/undo")
    assert "Unless the room is busy" in (await family.in_room("/listen offers", "jonas")).text

    await family.in_room("/moderate on")
    assert not (await family.wish("tea"))["sent"]
    assert "LISTS" not in reading(model)
    model.chat = [call("find_tools", need="set_room_offers"), call("set_room_offers", action="on"), "✓"]
    await family.in_room("do offer things here, please")
    assert "I offer to act" in (await family.in_room(press="Approve")).text
    assert (await family.wish("tea")).buttons == ["Add"]
    await family.in_room("/lock shopping")
    assert "locked" in (await family.in_room(user="jonas", press="Add")).text
    assert (await family.in_room(user="sarah", press="Add")).text == "Added to shopping: tea"


async def test_a_busy_room_gets_no_offers(family, model):
    for number in range(101):
        line = ScriptLine(user="jonas", room="family", text="ha", addressed=False, id=f"chatter-{number}")
        await family.kith.inbox.store(family.session.event_of(line, number))
    await family.wait(minutes=1)
    assert not (await family.wish("tea"))["sent"]
    assert "LISTS" not in reading(model)
    await family.wait(hours=3)
    assert (await family.wish("tea")).buttons == ["Add"]


async def test_an_offer_waits_behind_the_answer_that_set_its_reading_off(start, model):
    family = await family_in(await start(real_waits=True), model)
    await family.wait(minutes=5)
    await family.wish("tea")
    assert len((await family.in_room("/agenda", "jonas"))["sent"]) == len(model.asked("extract")) == 1
    assert not (await family.wait(seconds=60))["sent"]
    assert (await family.wait(seconds=60)).text == "Add to shopping: tea?"

    await family.wish("jam")
    await family.in_room("/agenda", "jonas")
    await family.in_room("/list shopping: add jam", "jonas")
    assert not (await family.wait(minutes=10))["sent"]


async def test_an_offer_goes_with_its_message_and_what_was_added_is_the_pressers(family, everything_stored):
    await family.wish("Quittengelee", id="first")
    await family.in_room(user="jonas", press="Add")
    await family.wish("Pflaumenmus", id="second")
    assert "pflaumenmus" in await everything_stored()
    await family.in_room(user="helga", delete="second")
    assert "pflaumenmus" not in await everything_stored()
    await family("/forget everything", "helga")
    await family.press("Forget", "helga")
    assert "Quittengelee" in await family.shopping()
    await family("/forget everything", "jonas")
    await family.press("Forget", "jonas")
    assert "quittengelee" not in await everything_stored()
