"""Who can read a Matrix room, by its state, and which events change that."""

from datetime import datetime

from adapters.channel import CLOSED_ROOM, Audience, Readers
from adapters.events import ReadersChanged
from adapters.matrix.api import MatrixPayload, object_at
from adapters.matrix.private_chats import BRIDGES
from adapters.matrix.rooms import RoomState

_SETTINGS = ("m.room.power_levels", "m.room.join_rules", "m.room.history_visibility", "m.room.encryption", *BRIDGES)
_BY_INVITATION = ("invite", "knock", "private")


def readers_in(room: RoomState, me: str) -> Readers:
    """Matrix does not mark bots, so every account but Kith's own counts as a reader."""
    if room.membership_of(me) != "join":  # Once Kith is out, the homeserver gives the state as it was then.
        return CLOSED_ROOM
    members = tuple(room.account(user) for user in room.members if user != me and room.membership_of(user) == "join")
    # Someone who is invited is no member yet, but can come in at any time and read what is said now.
    invited = room.history != "joined" and any(room.membership_of(user) == "invite" for user in room.members)
    is_open = room.join_rule not in _BY_INVITATION or room.history == "world_readable" or room.is_bridged
    return Readers(
        Audience.UNKNOWN if is_open or invited else Audience.MEMBERS,
        members,
        room.admins & {member.id for member in members},
        count=len(members),
        # A message keeps the setting under which it was sent, and a newcomer has no key to an encrypted one.
        shows_history={room.history, room.earlier_history} <= {"shared", "world_readable"} and not room.is_encrypted,
    )


def change_of_readers(room: RoomState, event: MatrixPayload, me: str, at: datetime) -> ReadersChanged | None:
    if room.private_with:
        return None
    change = ReadersChanged(id=event["event_id"], place=room.place(), at=at)
    if event["type"] != "m.room.member":
        return change if event["type"] in _SETTINGS else None
    before, now = object_at(event, "unsigned", "prev_content").get("membership"), event["content"]["membership"]
    if before == now:  # Only the name or the picture is new.
        return None
    people = () if event["state_key"] == me else (room.account(event["state_key"]),)
    return change.model_copy(update={"joined": people * (now == "join"), "left": people * (before == "join")})
