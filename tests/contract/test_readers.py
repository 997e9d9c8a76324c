"""What every adapter must say of a room's readers. tests/adapters/test_readers.py has each platform's own cases."""

import pytest

from adapters.channel import Audience, LinksToMessages, ListsReaders, Membership, Readers
from adapters.events import Account, InDoubt, Place, TryLater
from tests.adapters.conftest import SERVERS, until

pytestmark = pytest.mark.parametrize("scene", [*SERVERS, "matrix unencrypted"], indirect=True)


def account(scene, person):
    return Account(platform=scene.platform.name, id=person.id)


async def place_of(scene, room):
    return (await scene.hears(scene.platform.say(room.members[0], "hello", room))).place


async def changes(scene, act, place, told=lambda change: True):
    """Waits for the event that an act must bring."""
    before = len(scene.inbox.changes)
    await act

    def concerns_the_room(change):
        return change.place.workspace == place.workspace if change.whole_workspace else change.place.key == place.key

    await until(lambda: any(concerns_the_room(each) and told(each) for each in scene.inbox.changes[before:]))


def names(accounts):
    return sorted(each.name for each in accounts)


async def test_members_and_admins_are_known_and_each_change_is_told(scene):
    platform, channel, room, ana, bo = scene.platform, scene.channel, scene.room, scene.ana, scene.bo
    assert isinstance(channel, ListsReaders)
    zoe = platform.person("Zoë")
    known = [account(scene, one) for one in (ana, bo, zoe)]
    # Discord adds people to a channel by changing the channel, and does not say whom.
    names_people = platform.name != "discord"
    async with scene.listening():
        place = await place_of(scene, room)
        readers = await channel.readers(place, known)
        assert (readers.audience, names(readers.members)) == (Audience.MEMBERS, ["Ana", "Bo"])  # Bo has never spoken.
        assert (readers.admins, readers.count, readers.guests, readers.shows_history) == ({ana.id}, 2, (), True)

        await changes(scene, platform.join(zoe, room), place, lambda c: not names_people or names(c.joined) == ["Zoë"])
        assert names((await channel.readers(place, known)).members) == ["Ana", "Bo", "Zoë"]

        await changes(scene, platform.promote(zoe, room), place, lambda change: not change.joined)
        assert (await channel.readers(place, known)).admins == {ana.id, zoe.id}
        assert await channel.membership(place, account(scene, zoe)) is Membership.ADMIN

        await changes(
            scene, platform.leave(bo, room), place, lambda c: not names_people or [one.id for one in c.left] == [bo.id]
        )
        readers = await channel.readers(place, known)
        assert (names(readers.members), readers.count) == (["Ana", "Zoë"], 2)
        assert await channel.membership(place, account(scene, bo)) is Membership.ABSENT

        await changes(scene, platform.remove_kith(room), place, lambda change: not change.left)
        assert await channel.readers(place, known) == Readers(members=(), admins=frozenset())


async def test_no_reader_is_overlooked(scene):
    platform, channel, ana, bo = scene.platform, scene.channel, scene.ana, scene.bo
    guest, known = platform.person("Guest"), [account(scene, ana), account(scene, bo)]
    public, hidden = platform.room(ana, bo), platform.room(ana, bo, hides_history=True)
    await platform.let_in_unnoticed(guest, scene.room)
    await platform.make_public(public)
    async with scene.listening():
        places = [await place_of(scene, room) for room in (scene.room, public, hidden)]
    visited, open_to_all, without_past = [await channel.readers(place, known) for place in places]
    assert visited.audience is Audience.UNKNOWN or "Guest" in names(visited.members)
    assert open_to_all.audience is (Audience.WORKSPACE if places[1].workspace else Audience.UNKNOWN)
    assert await channel.belongs_to_workspace(places[1], known[1]) == bool(places[1].workspace)
    assert without_past.shows_history == (platform.name == "slack")  # which cannot hide it


async def test_an_outage_is_never_an_absence_and_a_message_has_an_address(scene):
    platform, channel, bo = scene.platform, scene.channel, account(scene, scene.bo)
    thread = platform.thread(scene.room)
    async with scene.listening():
        said = await scene.hears(platform.say(scene.ana, "hello", thread))
    place = Place(**dict(said.place) | {"thread": None})
    platform.is_down = True
    with pytest.raises((TryLater, InDoubt)):
        await channel.readers(place, [bo])
    with pytest.raises((TryLater, InDoubt)):
        await channel.membership(place, bo)
    if place.workspace:
        with pytest.raises((TryLater, InDoubt)):
            await channel.belongs_to_workspace(place, bo)
    platform.is_down = False
    assert names((await channel.readers(place, [bo])).members) == ["Ana", "Bo"]

    assert isinstance(channel, LinksToMessages)
    room, id, opening = scene.room.id, said.message_id, thread.thread
    assert (
        channel.link(said.place, id)
        == {
            "telegram": f"https://t.me/c/{room.removeprefix('-100').lstrip('0')}/{thread.thread}/{id}",
            "discord": f"https://discord.com/channels/77/{thread.thread}/{id}",
            "slack": f"https://team.slack.com/archives/{room}/p{id.replace('.', '')}?thread_ts={opening}&cid={room}",
            "matrix": f"https://matrix.to/#/%21{room[1:].replace(':', '%3A')}/%24{id[1:]}?via=example.org",
        }[platform.name]
    )
    assert channel.link(said.place, "imported:1") is None
