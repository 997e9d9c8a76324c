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
    """Names with the same key are one list's. Case does not count, nor the word "list" after a name."""
    name = re.sub(r"(?<=.)(?: list|清单)$", "", " ".join(fold(name).split()))
    return plain(re.sub(r"^to[ -]?dos$", DEFAULT_LIST, name)) or name


def meant_in_room(
    words: str, whose: str, lists: Sequence[NamedList], here: Room, rooms: Sequence[Room]
) -> list[NamedList]:
    """`lists` are this room's, and `rooms` are all that the person has spoken in."""
    name = words
    if not whose and not _called(words, lists):
        whose, name = _split_off_owner(words, [here, *rooms])
    if not whose or whose.lower() in _OURS or here in rooms_named(whose, [here, *rooms]):
        return _called(name, lists) or [_new(name, here), *_alike(name, lists)]
    nearest = _called(name, lists) or [_new(name if whose.lower() in _MINE else words, here)]
    return [replace(nearest[0], is_a_guess=True, meant_elsewhere=True)]


def meant_in_private(words: str, whose: str, lists: Sequence[NamedList], rooms: Sequence[Room]) -> list[NamedList]:
    """`lists` are the person's own and their `rooms`'."""
    name = words
    if not whose and not _called(words, lists):
        whose, name = _split_off_owner(words, rooms)
    fitting, is_mine = _called(name, lists), whose.lower() in _MINE
    if not is_mine and (named := rooms_named(whose, rooms)):
        theirs = [next((each for each in fitting if each.room == room), _new(name, room)) for room in named]
        if any(each in fitting for each in theirs):
            return theirs
        # "Book ideas" need not be a new list of the room "Book club".
        may_be_own = name != words and not any(fold(words).startswith(f"{fold(room.title)} ") for room in named)
        alike = [] if fitting else _alike(name, [each for each in lists if each.room in named])
        return [*theirs, *([_new(words, None)] if may_be_own else []), *alike]
    own = next((each for each in fitting if each.room is None), _new(name, None))
    if whose and not is_mine and whose.lower() not in _OURS:  # it names no room of theirs
        return [replace(each, is_a_guess=True) for each in fitting or [own]]
    if not fitting:
        return [own, *_alike(name, lists)]
    if own in fitting:
        return [own] if is_mine else fitting
    # What is put on "my list" may be a surprise, so a room gets it only when the person picks that room.
    return [own, *fitting] if is_mine or not name else fitting


def _split_off_owner(words: str, rooms: Sequence[Room]) -> tuple[str, str]:
    """The longest start of the words that says whose list it is, and the rest."""
    words = words.strip()
    cuts = [space.start() for space in re.finditer(" ", words[:_LONGEST_OWNER])]
    cuts += [len(room.title) for room in rooms if is_unspaced(room.title) and words.startswith(room.title)]
    for cut in sorted(cuts, reverse=True):
        if (rest := words[cut:].removeprefix("的").strip()) and rooms_named(words[:cut], rooms):
            return words[:cut], rest
    first, _, rest = words.partition(" ")
    return (first, rest) if first.lower() in _MINE else ("", words)


def _called(name: str, lists: Sequence[NamedList]) -> list[NamedList]:
    return [each for each in lists if list_key(each.name) == list_key(name or DEFAULT_LIST)]


def _alike(name: str, lists: Sequence[NamedList]) -> list[NamedList]:
    found = look_up(name, lists, lambda each: [each.name]).candidates if name else ()
    return [replace(each, is_a_guess=True) for each in found[:_MOST_GUESSES]]


def _new(name: str, room: Room | None) -> NamedList:
    return NamedList(re.sub(r"^to ?dos?$", DEFAULT_LIST, " ".join(name.lower().split()) or DEFAULT_LIST), room)
