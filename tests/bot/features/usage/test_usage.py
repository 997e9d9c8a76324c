from bot.entrypoints.replay.channel import place
from bot.infra.models import Spend
from bot.infra.models.usage import Charge, Meter
from tests.talking import use_tool


async def charge(talk, dollars, user=None, room=None, purpose="chat"):
    person = (await talk.person(user)).id if user else ""
    spend = Spend("model", 900, 100, dollars, 0)
    await talk.kith.get(Meter).charge(Charge(person, room and place("", room).key, purpose, spend))


async def test_each_sees_their_own_use_and_their_rooms_and_only_an_owner_sees_everyones(
    start, model, everything_stored
):
    talk = await start(owners="replay:ana")
    listening = await talk("/listen on", room="home")
    assert ("likely to cost" in listening.text, "price is unknown" in listening.text) == (True, True)
    await talk("/name Zoë", "zoe", room="surprise")
    await talk("/name Bo", "bo", room="home")
    await charge(talk, 0.5, "bo")
    await charge(talk, None, "bo", "home", "look")
    await charge(talk, 0.25, None, "home", "extract")
    await charge(talk, 0.77, "zoe", "surprise")
    await charge(talk, 9, "ana", purpose="import")

    asked = await talk("/usage", "bo", room="home")
    assert asked.places == [("bo", None)]
    own, _, room = asked.text.partition("All use in home")
    assert "Today: 2,000 tokens, $0.50 plus 1,000 tokens at an unknown price. Model calls: 2" in own
    assert ("Private chats: 1,000 tokens, $0.50" in own, "home: 1,000 tokens, price unknown" in own) == (True, True)
    assert "Listening and learning: 1,000 tokens, $0.25" in room
    assert [word for word in ("Zoë", "surprise", "0.77") if word in asked.text] == []
    _, result = await use_tool(talk, model, "read_usage", everyone=True)
    assert "Zoë" not in result

    everyone = (await talk("/usage")).text.partition("Everyone's use")[2]
    for line in (
        "Zoë: 1,000 tokens, $0.77",
        "surprise: 1,000",
        "work for rooms: 1,000",
        "Imports: 1,000 tokens, $9.00",
    ):
        assert line in everyone
    assert "tokens, $45.60 plus" in everyone, "the forecast is 30 such days, without the import"
    assert "zoë: 1,000" not in await everything_stored()


async def test_rows_of_earlier_releases_open_and_merge_and_an_unknown_price_stays_unknown(store, clock):
    meter = Meter(store, clock)
    earlier = [("ana", "2027-03-08", 0.0), ("ana", "2027-03-09", 0.4), ("bo", "2027-03-09", 0.1)]
    await store.database.usage.insert_many(
        {"person": person, "day": day, "calls": 1, "tokens": 500, "cost": cost} for person, day, cost in earlier
    )
    for person in ("ana", "bo"):
        await meter.charge(Charge(person, "matrix:!a.b$c", "chat", Spend("model", 90, 10, 0, 0)))
    await meter.merge("ana", "bo")

    total = await meter.total(30, "ana")
    assert (total.calls, total.cost, total.unpriced_tokens, (await meter.total(30, "bo")).calls) == (5, 0.5, 500, 0)
    by_room = await meter.split(30, "room", "ana")
    assert {room: (used.tokens, used.unpriced_tokens) for room, used in by_room.items()} == {
        None: (1500, 500),
        "matrix:!a.b$c": (200, 0),
    }
