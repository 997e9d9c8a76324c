"""A worker's adapter does not hold the connection, so it learns of a change of readers only from the room."""

from adapters.events import Place, ReadersChanged
from bot.core import Room
from bot.core.identity.repository import RoomRepository
from bot.core.services.people.readers import ReaderService
from tests.stand_ins.slack import TEAM, SlackServer


async def test_a_change_reaches_the_adapters_lookups_once_for_all_rooms(offline, monkeypatch):
    monkeypatch.setattr("adapters.common.shared_lookups._SHARED_SECONDS", 600)
    kith = offline.kith
    rooms, readers = kith.get(RoomRepository), kith.get(ReaderService)
    async with SlackServer() as slack:
        ana, bo, channel = slack.person("Ana"), slack.person("Bo"), slack.channel()
        await channel.open()
        kith.attach(channel)
        chats = [slack.room(ana, bo, public=True).id for _ in range(3)]
        workspace, *places = (Place(platform="slack", chat=id, private=False, workspace=TEAM) for id in ("", *chats))
        for place in places:
            await rooms.add(Room.at(place))

        async def guests():
            rosters = [await readers.roster(room) for room in await rooms.in_workspace(workspace)]
            return [guest.name for roster in rosters for guest in roster.readers.guests]

        assert await guests() == []
        await slack.change_user(bo, is_restricted=True)
        await kith.inbox.store(ReadersChanged(id="1", place=workspace, at=offline.clock.now(), whole_workspace=True))
        await kith.worker.drain()
        assert (await guests(), slack.calls["users.list"]) == (["Bo"] * 3, 2)
        await channel.close()
