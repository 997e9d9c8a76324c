"""What is peculiar to Matrix's rooms and clients, on a real Synapse."""

import pytest

from adapters.channel import ChecksRights, Membership
from adapters.events import Account, Button, Place
from tests.adapters.conftest import until
from tests.contract.conftest import listening

encrypted = pytest.mark.parametrize("scene", ["matrix"], indirect=True)
unencrypted = pytest.mark.parametrize("scene", ["matrix unencrypted"], indirect=True)
AWAY = (502, {"errcode": "M_UNKNOWN", "error": "Failed to make_join via any server"})


def pill(user, label):
    return f'<a href="https://matrix.to/#/{user}">{label}</a>'


def place_of(room):
    return Place(platform="matrix", chat=room.id, private=False)


@unencrypted
async def test_mentions_are_read_as_each_client_writes_them(scene):
    matrix, ana, bo, room, kith = scene.platform, scene.ana, scene.bo.id, scene.room, scene.platform.kith

    async def read(body, html=None, notifies=None, **options):
        more = {"formatted_body": html} if html else {}
        more |= {} if notifies is None else {"m.mentions": {"user_ids": notifies}}
        event = await scene.hears(matrix.say(ana, body, room, mention=False, **more, **options))
        heard = f"/{event.name} {event.arguments}".strip() if event.kind == "command" else (event.text, event.addressed)
        return heard, [account.id for account in event.mentions]

    async with scene.listening():
        link, to_bo = f"[{kith}](https://matrix.to/#/{kith})", f"[Bo](https://matrix.to/#/{bo.replace('@', '%40')})"
        assert await read(f"{link} !memory", f"{pill(kith, kith)} !memory", [kith]) == ("/memory", [])
        assert await read(f"{link} ask {to_bo} über Käse") == (("ask @Bo über Käse", True), [bo])
        assert await read("Old name !memory", f"{pill(kith, 'Old name')} !memory") == ("/memory", [])
        assert await read(f"{kith}: !memory", f"{pill(kith, 'kith')}: !memory") == ("/memory", [])
        assert await read("Kith ！memory", notifies=[kith]) == ("/memory", [])
        html = f"Book it for {pill(bo, 'Bo')}, {pill(kith, 'Kith')}"
        assert await read("Book it for Bo, Kith", html) == (("Book it for @Bo,", True), [bo])
        assert await read("问一下@kith明天呢") == (("问一下明天呢", True), [])
        for other in ("Kith is good", "ask @kith:elsewhere.org", f"{kith}.uk", "see https://example.org/@kith"):
            assert await read(other) == ((other, False), [])

        await scene.hears(matrix.say(scene.bo, "when is dinner?", room))
        quotation = f"<mx-reply>{pill(bo, bo)} {pill(kith, 'Kith')}: when is dinner?</mx-reply>at 7"
        reply = await read(f"> <{bo}> Kith: when is dinner?\n\nat 7", quotation, [bo, kith], reply_to=scene.last_act)
        assert reply == (("at 7", False), [])
        edit = await scene.hears(matrix.edit(scene.last_act, f"{link}: !remind {to_bo} at 8"))
        assert edit.text == "/remind @Bo at 8"


@unencrypted
async def test_a_bridged_chat_is_private_only_on_the_word_of_its_person_or_of_a_listed_bot(scene, caplog):
    matrix, ana, bo = scene.platform, scene.ana, scene.bo
    bot = matrix.person("Bridge")

    def chat(maker, *others, service, kind=None):
        state = [{"type": "io.element.functional_members", "content": {"service_members": [service.id]}}]
        bridge = {"bridgebot": service.id, "com.beeper.room_type": "dm", "com.beeper.room_type.v2": kind}
        state += [{"type": "m.bridge", "state_key": "whatsapp", "content": bridge}] if kind else []
        return matrix.create_room([maker, *others], state, name="Ana (WA)", is_direct=True)

    bridged, group = (chat(bot, ana, service=bot, kind=kind) for kind in ("dm", "group_dm"))
    forged, chosen = chat(bo, ana, service=bo, kind="dm"), chat(ana, bo, service=bo)
    await (channel := matrix.channel(bridge_bots=[bot.id])).open()
    async with listening(matrix, channel, scene.inbox):
        await matrix.say(bot, "Your message was not bridged", bridged)
        places = [(await scene.hears(matrix.say(ana, "hi", each))).place for each in (bridged, group, forged, chosen)]
        assert [place.private for place in places] == [True, False, False, True]
        assert not (await scene.hears(matrix.say(bo, "what do you know of me?", chosen))).place.private
        assert f"since '{bo.id}' can read it. If that is the bot" in caplog.text

        # Kith's own words to Ana go to her last private chat, and never to the one that Bo made.
        await scene.hears(matrix.say(ana, "hi", bridged))
        await scene.hears(matrix.say(ana, "hi", forged))
        scene.channel, unlisted = channel, scene.channel
        await scene.send(Account(platform="matrix", id=ana.id), "Take your pills")
        assert (await matrix.wait_for("pills")).chat is bridged
    await channel.close()
    scene.channel = unlisted


@unencrypted
async def test_creators_are_admins_and_each_missing_right_names_its_switch(scene):
    matrix, channel, ana, bo = scene.platform, scene.channel, scene.ana, scene.bo
    assert isinstance(channel, ChecksRights)
    room = matrix.create_room(
        [ana, bo], name="Club", room_version="12", creation_content={"additional_creators": [bo.id]}
    )

    async def fixes():
        return " ".join(right.fix for right in await channel.missing_rights(place_of(room)))

    assert f"Invite {matrix.kith}" in await fixes()
    matrix.request(matrix.kith, "POST", f"rooms/{room.id}/join", {})
    assert await fixes() == ""
    for person in (ana, bo):
        assert await channel.membership(place_of(room), Account(platform="matrix", id=person.id)) is Membership.ADMIN

    matrix.set_state(room, "m.room.power_levels", {"events_default": 10, "events": {"m.room.redaction": 50}})
    assert 'level of 10, or lower "Send messages" to 0' in await fixes()
    assert 'level of 50, or lower "Remove messages sent by me" to 0' in await fixes()
    matrix.set_state(room, "m.room.power_levels", {"events_default": 10, "users": {matrix.kith: 10}})
    assert await fixes() == ""
    matrix.request(ana.id, "POST", f"rooms/{room.id}/ban", {"user_id": matrix.kith})
    assert "unban it first" in await fixes()


@unencrypted
async def test_a_join_or_a_room_that_fails_holds_up_no_other_and_loses_nothing(scene, caplog):
    matrix, ana, bo, inbox = scene.platform, scene.ana, scene.bo, scene.inbox
    async with scene.listening():
        await scene.hears(matrix.say(ana, "hello"))
        away, silent = (matrix.room(bo, ana, name=name) for name in ("Away", "Silent"))
        matrix.answers = {f"join/{away.id}": AWAY, f"join/{silent.id}": None, f"{scene.room.id}/state": (500, {})}
        await until(lambda: matrix.calls[f"join/{away.id}"] and matrix.calls[f"join/{silent.id}"])
        matrix.set_state(scene.room, "m.room.topic", {"topic": "Dinner"})
        for text, room in (("invited", away), ("first", scene.room), ("second", scene.room)):
            await matrix.say(bo, text, room)
        assert (await scene.hears(matrix.say(ana, "still there?"))).text == "still there?"
        await scene.hears(matrix.say(ana, "and now?"))
    assert f"Could not join the Matrix room '{away.id}' (the homeserver is away" in caplog.text
    assert f"'{scene.room.id}' could not be read" in caplog.text

    matrix.answers = {}
    async with scene.listening():
        await matrix.say(bo, "third", scene.room)
        await inbox.first(7)
    assert [event.text for event in inbox.events if event.place.chat == scene.room.id] == ["first", "second", "third"]
    assert [event.text for event in inbox.events if event.place.chat == away.id] == ["invited"]


@encrypted
async def test_malformed_events_stop_nothing_and_encryption_hides_no_act_from_the_rooms_rules(scene):
    matrix, ana, bo, room = scene.platform, scene.ana, scene.bo, scene.room

    async def send_damaged():
        content = dict.fromkeys(("sender_key", "session_id", "device_id", "ciphertext"), "")
        content["algorithm"] = "m.megolm.v1.aes-sha2"
        matrix.request(ana.id, "PUT", f"rooms/{ana.chat.id}/send/m.room.encrypted/1", content)

    async with scene.listening():
        hello = await scene.hears(matrix.say(ana, "hello", room))
        assert (await scene.hears(send_damaged())).unread == ("encrypted",)
        assert (await scene.hears(matrix.say(ana, "here", msgtype="m.location"))).unread == ("other",)
        odd = await scene.hears(matrix.say(ana, "half \ud83d", **{"m.mentions": None, "formatted_body": 5}))
        assert odd.text == "half ?"

        matrix.set_state(room, "m.room.history_visibility", {"history_visibility": ["odd"]})
        await matrix.send_event(bo, room, {"redacts": hello.message_id}, "m.room.redaction")
        await matrix.send_event(bo, room, {"replacement_room": bo.chat.id, "body": ""}, "m.room.tombstone")
        matrix.set_state(bo.chat, "m.room.tombstone", {"replacement_room": room.id, "body": ""})
        assert (await scene.hears(matrix.say(bo, "done", room))).text == "done"

        await scene.send(hello.place, "All is well")
        await matrix.wait_for("All is well", room)
    assert {event.kind for event in scene.inbox.events} == {"message"}


@encrypted
async def test_a_bare_number_in_a_room_is_a_press_until_someone_says_something_else(scene):
    matrix, ana, bo, room = scene.platform, scene.ana, scene.bo, scene.room

    async def read(person, text):
        event = await scene.hears(matrix.say(person, text, room, mention=False))
        return event.data if event.kind == "press" else (event.text, event.addressed)

    async with scene.listening():
        await read(ana, "film tonight?")
        await scene.send(
            place_of(room), "Which?", buttons=(Button(label="Up", data="up"), Button(label="Coco", data="coco"))
        )
        await matrix.wait_for("Which?", button="Coco")
        assert [await read(ana, "2"), await read(bo, "1"), await read(bo, "3")] == ["coco", "up", ("3", False)]
        await read(ana, "how many pizzas?")
        assert await read(bo, "2") == ("2", False)
