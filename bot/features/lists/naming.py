"""Which list a name means. Pure functions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.core import Room
from bot.core.services.reaching.service import rooms_named
from bot.features.lists.models import DEFAULT_LIST, NamedList
from memory.text.lookup import look_up
from memory.text.normalization import fold, plain
from memory.text.terms import is_unspaced

LONGEST_NAME = 40

_MOST_GUESSES = 4
_LONGEST_OWNER = 100
_MINE = ("my", "mine", "own", "private", "我", "我的")
_OURS = ("our", "ours", "us", "room", "here", "我们", "我们的")


def list_key(name: str) -> str:
    """Returns a key that all names of one list share. Case does not count, nor the word "list" after a name."""
    name = re.sub(r"(?<=.)(?: list|清单)$", "", " ".join(fold(name).split()))
    return plain(re.sub(r"^to[ -]?dos$", DEFAULT_LIST, name)) or name


def resolve_in_room(
    words: str, whose: str, usable: Sequence[NamedList], here: Room, rooms: Sequence[Room]
) -> list[NamedList]:
    """Returns the lists that the words may mean, given the `usable` ones and all the person's other `rooms`."""
    name, lists = words, [each for each in usable if each.room_id == here.id]
    wider = [each for each in usable if each.room_id != here.id]
    known = list({room.id: room for room in (*rooms, *filter(None, (each.room for each in wider)), here)}.values())
    if not whose and not with_name(words, usable):
        whose, name = _split_off_owner(words, known)
    owners = [room.id for room in rooms_named(whose, known)] if whose else []
    if not whose and name and not with_name(name, lists) and (borrowed := with_name(name, wider)):
        return borrowed
    if not whose or whose.lower() in _OURS or here.id in owners:
        return with_name(name, lists) or [_new_list(name, here), *_with_similar_name(name, lists)]
    if theirs := [each for each in with_name(name, wider) if each.room_id in owners]:
        return theirs
    nearest = with_name(name, lists) or [_new_list(name if whose.lower() in _MINE else words, here)]
    return [replace(nearest[0], is_a_guess=True, is_from_elsewhere=True)]


def resolve_in_private(words: str, whose: str, lists: Sequence[NamedList], rooms: Sequence[Room]) -> list[NamedList]:
    """Returns the lists that the words may mean, given the `lists` of the person and of their `rooms`."""
    name = words
    if not whose and not with_name(words, lists):
        whose, name = _split_off_owner(words, rooms)
    fitting, is_mine = with_name(name, lists), whose.lower() in _MINE
    if not is_mine and (owners := rooms_named(whose, rooms)):
        room_lists = [next((each for each in fitting if each.room == room), _new_list(name, room)) for room in owners]
        if any(each in fitting for each in room_lists):
            return room_lists
        # "Book ideas" need not be a new list of the room "Book club".
        may_be_own = name != words and not any(fold(words).startswith(f"{fold(room.title)} ") for room in owners)
        alike = [] if fitting else _with_similar_name(name, [each for each in lists if each.room in owners])
        return [*room_lists, *([_new_list(words, None)] if may_be_own else []), *alike]
    own = next((each for each in fitting if each.room is None), _new_list(name, None))
    if whose and not is_mine and whose.lower() not in _OURS:  # `whose` names none of the person's rooms.
        return [replace(each, is_a_guess=True) for each in fitting or [own]]
    if not fitting:
        return [own, *_with_similar_name(name, lists)]
    if own in fitting:
        return [own] if is_mine else fitting
    # What is put on "my list" may be a surprise, so a room gets it only when the person picks that room.
    return [own, *fitting] if is_mine or not name else fitting


def _split_off_owner(words: str, rooms: Sequence[Room]) -> tuple[str, str]:
    """Returns the longest start of the words that says whose list it is, and the rest."""
    words = words.strip()
    cuts = [space.start() for space in re.finditer(" ", words[:_LONGEST_OWNER])]
    cuts += [len(room.title) for room in rooms if is_unspaced(room.title) and words.startswith(room.title)]
    for cut in sorted(cuts, reverse=True):
        if (rest := words[cut:].removeprefix("的").strip()) and rooms_named(words[:cut], rooms):
            return words[:cut], rest
    first, _, rest = words.partition(" ")
    return (first, rest) if first.lower() in _MINE else ("", words)


def with_name(name: str, lists: Sequence[NamedList]) -> list[NamedList]:
    return [each for each in lists if list_key(each.name) == list_key(name or DEFAULT_LIST)]


def _with_similar_name(name: str, lists: Sequence[NamedList]) -> list[NamedList]:
    found = look_up(name, lists, lambda each: [each.name]).candidates if name else ()
    return [replace(each, is_a_guess=True) for each in found[:_MOST_GUESSES]]


def _new_list(name: str, room: Room | None) -> NamedList:
    return NamedList(re.sub(r"^to ?dos?$", DEFAULT_LIST, " ".join(name.lower().split()) or DEFAULT_LIST), room)
