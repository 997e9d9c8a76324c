"""A sealed value is given back by code, to its audience alone."""

import zipfile

from adapters.channel import Membership
from adapters.events import Account, Refused
from bot.core.services.personal_data.service import PersonalDataService
from bot.features.transfer.exporter import Exporter
from tests.stand_ins.model import call

WIFI = "Sonnen*blume_2019!"


async def seal(talk, text, user="ana", **fields):
    await talk(text, user, **fields)
    return await talk.press(0, user)


async def test_a_rooms_value_goes_to_that_room_and_to_its_members_in_private(offline, leaked):
    await offline("hello", "bo", room="family")
    await offline("hello", "cy", room="club")
    assert (await seal(offline, f"/remember the wifi password is {WIFI}", room="family")).facts == {}
    await seal(offline, "my bank PIN is 48213377")

    async def is_given(value, user, room=None):
        return value in (await offline("/secrets wifi bank", user, room=room)).text

    assert await is_given(WIFI, "bo", "family") and await is_given(WIFI, "bo")
    assert not await is_given(WIFI, "cy") and not await is_given(WIFI, "ana", "club")
    assert await is_given("48213377", "ana")
    assert not await is_given("48213377", "ana", "family") and not await is_given("48213377", "bo")

    async def has_left(room, account):
        return Membership.ABSENT

    offline.session.channel.membership = has_left
    assert not await is_given(WIFI, "bo")
    assert await leaked("blume", "48213377") == []


async def test_plain_questions_find_it_without_a_model(offline):
    await seal(offline, f"WLAN-Kennwort: {WIFI}")
    await seal(offline, "the Netflix password is Girasol2019!")
    await seal(offline, "家里的门锁密码是lianhua88")
    for asked in (
        "what's the wifi password?",
        "can you tell me the Wi-Fi password again?",
        "Wie lautet das WLAN-Kennwort?",
        "¿cuál es la contraseña del wifi?",
        "/recall wifi password",
    ):
        told = (await offline(asked)).text
        assert WIFI in told and "Girasol" not in told, asked
    assert "lianhua88" in (await offline("门锁密码是多少？")).text
    for other in ("what's the bank password?", "I changed the wifi password", "/secrets"):
        assert "2019!" not in (await offline(other)).text, other
    assert "Netflix password (ana, 10 Mar 2027)" in (await offline("/secrets bank")).text


async def test_the_model_can_have_it_shown_and_never_sees_it(talk, model, leaked):
    await seal(talk, f"the wifi password is {WIFI}")
    assert WIFI in (await talk("what's the wifi password?")).text and not model.requests
    model.chat = [call("show_secret", label=label, more=True) for label in ("internet", "wifi password")] + ["There."]
    assert WIFI in (await talk("our guest wants to get online")).text
    await talk("thanks")
    assert await leaked("blume") == []


async def test_a_newer_value_replaces_the_older_which_is_not_lost(offline):
    await seal(offline, "the wifi password is Zebra991x", room="family")
    assert "replaces" in (await seal(offline, "new Wi-Fi pw: Panda772y", "bo", room="family")).text
    await seal(offline, "my PIN is 1111", room="family")
    await seal(offline, "my PIN is 2222", "bo", room="family")
    told = (await offline("/secrets wifi", room="family")).text
    assert "Panda772y" in told and "Zebra991x" not in told
    assert "Zebra991x" in (await offline("/secrets earlier wifi", room="family")).text
    told = (await offline("/secrets pin", room="family")).text
    assert "1111" in told and "2222" in told


async def test_it_outlives_its_message_and_goes_when_it_is_forgotten(offline, store, leaked):
    await seal(offline, "/remember the wifi password is Zebra991x and we have fibre", id="said")
    await seal(offline, "the Netflix password is Girasol2019!")
    await offline(delete="said")
    assert "Zebra991x" in (await offline("/secrets wifi")).text

    preview = (await offline("/forget wifi")).text
    assert "sealed values" in preview and "Zebra991x" not in preview
    await offline.press("Forget")
    assert await leaked("wifi") == []
    assert "Girasol2019!" in (await offline("/secrets netflix")).text
    await offline("/forget everything")
    await offline.press("Forget")
    assert await store.database.sealed_values.count_documents({}) == 0


async def test_a_value_that_waits_to_be_sent_is_sealed_and_never_falls_back_to_the_room(offline, leaked):
    await seal(offline, "the wifi password is Zebra991x")
    channel, found_meanwhile = offline.session.channel, []
    send = channel.send

    async def refuse_in_private(part):
        found_meanwhile.extend(await leaked("Zebra991x"))
        if isinstance(part.to, Account):
            raise Refused("blocked")
        return await send(part)

    channel.send = refuse_in_private
    told = (await offline("/recall wifi password", room="family")).text
    assert "Open a private chat" in told and "Zebra991x" not in told
    assert found_meanwhile == []


async def test_a_documents_credentials_are_sealed_for_its_audience(talk, tmp_path, leaked):
    manual = tmp_path / "Ferienhaus.txt"
    manual.write_text("Der Müll kommt am Montag.\nWLAN-Kennwort: Sonnenblume2019!\nAlarm PIN: 90210377\n")
    assert "taken out of its text" in (await talk(file=manual, room="family")).text
    assert "taken out" not in (await talk(file=manual, room="family")).text
    assert "Sonnenblume2019!" in (await talk("what's the wifi password?", "bo", room="family")).text
    assert "90210377" in (await talk("/secrets alarm", "bo", room="family")).text
    assert "Sonnenblume" not in (await talk("/secrets wifi", "cy")).text
    assert await leaked("Sonnenblume", "90210377") == []


async def test_it_is_exported_sealed_and_follows_an_import_and_a_link(start, offline, tmp_path):
    await seal(offline, "the wifi password is Zebra991x", room="family")
    [archive] = await offline.kith.get(Exporter).export(await offline.context(), tmp_path)
    with zipfile.ZipFile(archive) as files:
        exported = b"".join(map(files.read, files.namelist())).decode()
    assert "wifi password" in exported and "Zebra991x" not in exported

    await offline("/import", "bo", file=archive)
    await offline("hello", "cy")
    await offline.kith.get(PersonalDataService).merge_records(await offline.person("cy"), await offline.person("bo"))
    assert "Zebra991x" in (await offline("/secrets wifi", "cy")).text

    elsewhere = await start(model="none", secret_key=None)
    assert "key that this Kith does not have" in (await elsewhere("/import", "di", file=archive)).text
