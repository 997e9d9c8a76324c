"""What a room does not let Kith do. The fixes use the words of Element's room settings."""

from adapters.channel import MissingRight
from adapters.matrix.rooms import RoomState

_SETTINGS = "In Element, open Room settings > Roles & Permissions"


def not_joined(me: str) -> MissingRight:
    """The homeserver does not tell Kith whether it was banned."""
    return MissingRight(
        "Kith is not in the room, so it neither hears nor says anything there.",
        f'Invite {me}, which joins while `kith serve` runs. If it is under "Banned users", unban it first.',
    )


def missing_in(room: RoomState, me: str) -> list[MissingRight]:
    """Kith sends messages and removes its own. It sends no reactions, and changes no setting."""
    if room.membership_of(me) != "join":
        return [not_joined(me)]
    levels, message = room.power_levels, "m.room.encrypted" if room.is_encrypted else "m.room.message"
    needs = [
        # Element has no switch for a level that is set for messages alone.
        (message, None if levels.has_own_level(message) else "Send messages", "Kith cannot answer or remind."),
        ("m.room.redaction", "Remove messages sent by me", "Kith cannot take back its messages, such as a secret."),
    ]
    missing = []
    for kind, switch, effect in needs:
        if (has := levels.of(me)) < (needed := levels.to_send(kind)):
            lower = f', or lower "{switch}" to {has}' if switch else ""
            missing.append(MissingRight(effect, f"{_SETTINGS}, and give {me} a power level of {needed}{lower}."))
    return missing
