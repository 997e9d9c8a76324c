"""Asks a platform whether Kith has the rights that it needs in each admitted room, for `kith doctor`."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from adapters.channel import ChecksRights, Misconfigured
from adapters.events import DeliveryError, TryLater
from bot.app import Kith
from bot.core.identity.models import Room
from bot.core.identity.repository import RoomRepository
from bot.runtime.gateway import channel_for

_ROOM_SECONDS = 90  # This leaves time to wait out a rate limit once.


@dataclass
class CheckedRights:
    problems: list[str] = field(default_factory=list)  # Each names the rooms that have it, and the switch to change.
    in_order: list[Room] = field(default_factory=list)


async def check_rights(kith: Kith, platform: str) -> CheckedRights:
    stored = kith.get(RoomRepository)
    rooms = [room for room in await stored.all() if room.place.platform == platform and await stored.is_admitted(room)]
    if not rooms:
        return CheckedRights()
    channel, checked, rooms_with = await channel_for(platform, kith.settings), CheckedRights(), defaultdict(list)
    assert isinstance(channel, ChecksRights)
    try:
        async with asyncio.timeout(_ROOM_SECONDS):
            await channel.open()
    except (Misconfigured, DeliveryError, TimeoutError):
        return CheckedRights([f"{room_names(rooms)}: Not checked, since Kith cannot sign in."])
    try:
        for room in rooms:
            problems = await _problems(channel, room)
            checked.in_order += [] if problems else [room]
            for problem in problems:
                rooms_with[problem].append(room)
    finally:
        await channel.close()
    checked.problems = [f"{room_names(those)}: {problem}" for problem, those in rooms_with.items()]
    return checked


def room_names(rooms: Sequence[Room]) -> str:
    """Members choose a title, so it is quoted with its control characters escaped."""
    return ", ".join(f"{room.place.title!r} ({room.id})" if room.place.title else room.id for room in rooms)


async def _problems(channel: ChecksRights, room: Room) -> list[str]:
    try:
        async with asyncio.timeout(_ROOM_SECONDS):
            while True:
                try:
                    return [f"{right.effect} {right.fix}" for right in await channel.missing_rights(room.place)]
                except TryLater as limit:
                    if not limit.seconds:
                        raise
                    await asyncio.sleep(limit.seconds)
    except (DeliveryError, TimeoutError) as error:
        return [f"Not checked ({str(error) or 'timed out'}). Run `kith doctor` again later."]
