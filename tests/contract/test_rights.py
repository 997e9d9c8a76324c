"""What a whole Kith does where a platform withholds a right, and what `kith doctor` says of it."""

from datetime import timedelta

import pytest

from adapters.events import Outgoing, Upload
from adapters.slack.rights import SCOPES
from bot.core import Reply
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.readers import ReaderService
from bot.entrypoints.cli.room_rights import check_rights
from bot.features.reminders.delivery import ReminderDelivery
from bot.infra.jobs.outbox import Outbox, OutboxMessage
from bot.infra.settings.loading import parse_settings
from tests.adapters.conftest import SERVERS, until
from tests.stand_ins.discord import FORUM
from tests.stand_ins.slack import MANIFEST


def on(*platforms):
    return pytest.mark.parametrize("scene", platforms, indirect=True)


@pytest.fixture
async def whole(scene, store, cache, tmp_path):
    given = parse_settings(scene.platform.environment).model_dump(exclude_unset=True)
    async with scene.with_kith(store, home=tmp_path, cache=cache, model="none", timezone="Europe/Lisbon", **given):
        yield scene
    assert scene.platform.violations == []


async def an_hour_later(scene):
    scene.session.clock.move_to(scene.session.clock.now() + timedelta(hours=1))
    await scene.kith.worker.drain(background=False)


@on("discord", "slack")
async def test_a_command_where_kith_may_not_post_is_answered_to_its_sender_alone(whole):
    platform, ana = whole.platform, whole.ana
    muted, closed, public = platform.room(ana, mutes_kith=True), platform.room(ana), platform.room(ana, public=True)
    await platform.remove_kith(closed)
    rooms = [muted, closed]
    if platform.name == "slack":  # An app that was made from an earlier manifest can post in any public channel.
        platform.scopes.add("chat:write.public")
        await whole.channel.close()
        await whole.channel.open()
        await platform.remove_kith(public)
        rooms.append(public)
    else:
        platform.acknowledges_after = 0.3
    for room, item in zip(rooms, ("Äpfel", "牛奶", "piña"), strict=False):
        event = await whole.play(platform.command(ana, "list", f"add {item}", room))
        await until(lambda item=item: any(item in text for text in platform.ephemeral))
    await until(lambda: len(platform.ephemeral) == len(rooms))
    assert platform.sent == []

    # What that way cannot carry goes to the private chat: a file, and whatever comes too late.
    answer = Outgoing(key="a", to=event.place, text="", addressee=event.sender, reply_url=event.reply_url)
    file = answer.model_copy(update={"upload": Upload(name="list.txt", content=b"milk")})
    await whole.kith.get(Outbox).post(OutboxMessage(message=file))
    if platform.name == "discord":
        platform.expired.add(event.reply_url.rpartition("/")[2])
    for number in range(5):
        await whole.kith.get(Outbox).post(
            OutboxMessage(message=answer.model_copy(update={"text": f"No. {number}", "key": str(number)}))
        )
    await whole.kith.worker.drain(background=False)
    assert {sent.chat for sent in platform.sent} == {ana.chat}
    assert (platform.sent[0].file.name, platform.sent[-1].text) == ("list.txt", "No. 4")


@on(*SERVERS)
async def test_a_reminder_that_its_room_refuses_comes_in_private(whole):
    platform = whole.platform
    await whole.play(platform.command(whole.ana, "remind", "us in 30 minutes to give Oma her Tabletten", whole.room))
    await platform.wait_for("Tabletten", whole.room)
    whole.room.mutes_kith, platform.is_admin = True, False
    await an_hour_later(whole)
    await platform.wait_for("Tabletten", whole.ana.chat, button="Done", seconds=1)


@on("slack")
async def test_a_refused_reminder_brings_a_rooms_news_to_a_member_but_not_to_a_leaver(whole, monkeypatch):
    platform, room, ana, bo = whole.platform, whole.room, whole.ana, whole.bo

    async def warn(*_):
        return Reply("Die Dosis ist jetzt 10 mg.")

    monkeypatch.setattr(whole.kith.get(ReminderDelivery).following, "prepare", warn)
    await whole.play(platform.command(ana, "invite", "", room))
    for person in (ana, bo):
        await whole.play(platform.command(person, "remind", f"us in 30 minutes to ask {person.name} for 5 mg", room))
    room.mutes_kith, heard = True, len(whole.inbox.changes)
    await platform.leave(bo, room)
    await until(lambda: whole.inbox.changes[heard:])
    await whole.kith.inbox.store(whole.inbox.changes[-1])
    await whole.kith.worker.drain(background=False)
    await an_hour_later(whole)
    assert [sent.chat for sent in platform.sent if "10 mg" in sent.text] == [ana.chat]


@on("discord")
async def test_what_is_said_to_a_whole_forum_goes_into_one_post_of_kiths(scene):
    platform, tags = scene.platform, [{"id": "7", "moderated": True}, {"id": "8", "moderated": False}]
    forum = platform.room(scene.ana, traits={"type": FORUM, "flags": 1 << 4, "available_tags": tags})
    async with scene.listening():
        said = await scene.hears(platform.say(scene.ana, "hello", platform.thread(forum)))
    room = said.place.model_copy(update={"thread": None})
    [first] = await scene.send(room, "Bins tonight")
    await scene.send(room, "Bins tomorrow")
    [post] = platform.posts

    post.traits["archived"] = True
    await scene.channel.close()
    await scene.channel.open()  # After a restart, the post is found again.
    await scene.send(room, "Bins: done", replaces=first)
    assert [(sent.text, sent.chat) for sent in platform.sent] == [("Bins: done", post), ("Bins tomorrow", post)]

    post.traits["locked"] = True
    await scene.send(room, "Glass today")
    assert (platform.sent[-1].chat, platform.violations) == (platform.posts[1], [])


@on("telegram")
@pytest.mark.parametrize("hides_members", [False, True])
async def test_telegrams_silence_about_a_member_is_no_absence_and_opens_nothing_to_a_leaver(whole, hides_members):
    platform, ana, bo, room = whole.platform, whole.ana, whole.bo, whole.room
    platform.is_admin, room.traits = False, {"has_hidden_members": hides_members}
    room.members.append(platform.person("Stranger"))

    async def bo_asks():
        """Telegram has forgotten Bo by the time that Kith asks about him."""
        event = await whole.hears(platform.command(bo, "list", "shopping"))
        platform.heard_lately.clear()
        for change in whole.inbox.changes:
            await whole.kith.inbox.store(change)
            await whole.kith.worker.drain(background=False)
        await whole.kith.inbox.store(event)
        await whole.kith.worker.drain(background=False)
        return platform.sent[-1].text

    await whole.play(platform.command(ana, "invite", "", room))
    await whole.play(platform.command(bo, "list", "add Käse", room))
    await platform.wait_for("Käse", room)
    readers = whole.kith.get(ReaderService)
    readers._just_spoke.clear()
    await readers.clear(await readers.rooms.get(f"telegram:{room.id}"))
    answer = await bo_asks()
    assert "no longer in a room" not in answer and ("Käse" in answer) != hides_members

    await platform.leave(bo, room)
    answer = await bo_asks()
    assert "Käse" not in answer and ("no longer in a room" in answer) != hides_members


@on(*SERVERS)
async def test_doctor_names_the_switch_for_each_right_that_a_room_lacks(whole):
    platform, ana = whole.platform, whole.ana
    fine, muted, gone, unadmitted = whole.room, platform.room(ana), platform.room(ana), platform.room(ana)
    for room in (fine, muted, gone, unadmitted):
        await whole.play(platform.command(ana, "invite", "", room))
    rooms = whole.kith.get(RoomRepository)
    await rooms.update(await rooms.get(f"{platform.name}:{unadmitted.id}"), admitted=False)
    checked = await check_rights(whole.kith, platform.name)
    assert (checked.problems, len(checked.in_order)) == ([], 3)

    muted.mutes_kith = unadmitted.mutes_kith = True
    await platform.remove_kith(gone)
    platform.is_admin, platform.privacy_mode, platform.may_read_content = False, True, False
    platform.scopes = set(SCOPES) - {"files:read", "im:write"}
    problems = (await check_rights(whole.kith, platform.name)).problems
    expected = {
        "telegram": {"Administrators": [fine, muted], "/setprivacy": [fine, muted], "Send Text": [muted]},
        "discord": {"Message Content": [fine, muted], "Send Messages for": [muted], "in Threads": [muted]},
        "slack": {"Add im:write, files:read under": [fine, muted, gone], "Posting permissions": [muted]},
    }[platform.name]
    expected[{"telegram": "not in the group", "discord": "View Channel", "slack": "/invite"}[platform.name]] = [gone]
    found = {
        switch: [room for room in (fine, muted, gone, unadmitted) if f":{room.id})" in problem]
        for switch in expected
        for problem in problems
        if switch in problem
    }
    assert (found, len(problems)) == (expected, len(expected))


def test_slacks_manifest_asks_for_just_the_scopes_that_kith_needs():
    assert set(MANIFEST["oauth_config"]["scopes"]["bot"]) == set(SCOPES)
