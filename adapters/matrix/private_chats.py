"""Which rooms are private chats. Matrix has only rooms, so that is read from their state.

A bridge adds its bot to a private chat, and names it as a service member. But whoever makes a room can say the same of
a real person, or of themselves. So the claim counts only from the chat's one person, or from a listed bot.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from adapters.matrix.api import MatrixPayload, object_at, strings_at

BRIDGES = ("m.bridge", "uk.half-shot.bridge")
SERVICE_MEMBERS = ("io.element.functional_members", "m.member_hints")


def only_person_in(state: Sequence[MatrixPayload], me: str, bridge_bots: Collection[str]) -> str | None:
    """Returns the only person who has ever been in a direct chat besides Kith, or None for any other room."""
    members = [event for event in state if event["type"] == "m.room.member"]
    others = {event["state_key"] for event in members} - {me}
    bridges = [event for event in state if event["type"] in BRIDGES and event["content"]]
    people = _without_services(others, state, bridge_bots)
    if len(people) != 1 or (person := people.pop()) in bridge_bots:
        return None
    # A bridged group may so far have one member on this side, or pass all its members' words through one account.
    if not all(_is_bridged_direct_chat(bridge, person) for bridge in bridges):
        return None
    invitations = (object_at(event, "unsigned", "prev_content") or event["content"] for event in members)
    if any(each.get("is_direct") for each in invitations) or any(map(_bridged_kind, bridges)):
        return person
    # A group that so far has only its founder is no private chat, since those who join may read its past.
    is_group = any(
        event["type"] == "m.room.canonical_alias" or (event["type"] == "m.room.name" and event["content"].get("name"))
        for event in state
        if event["state_key"] == ""
    )
    return None if is_group or len(others) > 1 else person


def _without_services(accounts: set[str], state: Sequence[MatrixPayload], bridge_bots: Collection[str]) -> set[str]:
    claims = defaultdict[str, set[str]](set)
    for event in state:
        if named := _named_as_services(event):
            claims[event["sender"]] |= named
    people = accounts.difference(*(named for sender, named in claims.items() if sender in bridge_bots))
    unnamed = people.difference(*claims.values())  # If two people name each other, the chat is neither's.
    return {person for person in unnamed & claims.keys() if people - claims[person] == {person}} or people


def _named_as_services(event: MatrixPayload) -> set[str]:
    if event["type"] in SERVICE_MEMBERS and event["state_key"] == "":
        return set(strings_at(event["content"], "service_members"))
    bot = event["content"].get("bridgebot")
    return {bot} if event["type"] in BRIDGES and isinstance(bot, str) else set()


def _is_bridged_direct_chat(bridge: MatrixPayload, person: str) -> bool:
    """Older bridges name no kind. They set up a direct chat as its person, and a group as their bot."""
    if person in _named_as_services(bridge):
        return False
    return kind == "dm" if (kind := _bridged_kind(bridge)) else bridge["sender"] == person


def _bridged_kind(bridge: MatrixPayload) -> str:
    """The older field also says "dm" for a small group."""
    return str(bridge["content"].get("com.beeper.room_type.v2") or bridge["content"].get("com.beeper.room_type") or "")
