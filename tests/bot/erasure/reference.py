"""The reference model: for each marker word, where it may be and where it must be."""

import re
from dataclasses import dataclass, field

_LETTERS, _VOWEL_SIGNS, _KANA = "bcdfghjklm", "ािीुूृेैोौ", "アカガサザタダナハバ"
# Two Hindi markers differ only in their vowel signs, and two Japanese ones may differ only in their voicing marks.
SPELLINGS = {
    "en": "z{}x".format,
    "de": lambda number: "Grüz" + _spelled(number, _LETTERS) + "ße",
    "es": lambda number: "Ñúz" + _spelled(number, _LETTERS) + "uez",
    "hi": lambda number: "झ" + _spelled(number, ["क" + sign for sign in _VOWEL_SIGNS]) + "ष",
    "ja": lambda number: "ヅ" + _spelled(number, _KANA) + "ヴ",
}
WORD = re.compile(rf"z\d+x|Grüz[{_LETTERS}]+ße|Ñúz[{_LETTERS}]+uez|झ(?:क[{_VOWEL_SIGNS}])+ष|ヅ[{_KANA}]+ヴ")


def _spelled(number, digits):
    return "".join(digits[int(digit)] for digit in str(number))


@dataclass
class Marker:
    word: str
    owner: str
    text: str
    kind: str  # such as "fact", "reminder", "item" or "poll"
    messages: dict = field(default_factory=dict)  # the room of each message that says it, by id; None in private
    shared: set = field(default_factory=set)
    told: set = field(default_factory=set)  # each user and room by which a private chat may have heard of it
    sent_to: set = field(default_factory=set)
    erased: bool = False

    @property
    def rooms(self):
        return set() if self.erased else {*self.messages.values(), *self.shared} - {None}


class Reference:
    def __init__(self, users, rooms):
        self.markers = {}
        self.same = {user: {user} for user in users}
        self.members = {room: set() for room in rooms}

    def add(self, owner, text, kind, language=None):
        """The languages take turns, unless one is given."""
        number = len(self.markers)
        word = SPELLINGS[language or list(SPELLINGS)[number % len(SPELLINGS)]](number)
        self.markers[word] = Marker(word, owner, text.format(word), kind)
        return self.markers[word]

    def live(self, *kinds):
        return [marker for marker in self.markers.values() if not marker.erased and marker.kind in kinds]

    def written_as(self, user, form):
        own = (one for one in self.markers.values() if not one.erased and one.owner in self.same[user])
        return [one for one in own if one.text == form.format(one.word)]

    def settle(self):
        """Someone who leaves a room keeps what they were told, until the room itself loses it."""
        for marker in self.markers.values():
            present = {(user, room) for room in marker.rooms for user in self.members[room]}
            marker.told = {(user, room) for user, room in marker.told | present if room in marker.rooms}

    def take_back(self, marker, id):
        del marker.messages[id]
        marker.erased = not marker.messages

    def link(self, one, other):
        linked = self.same[one] | self.same[other]
        self.same |= dict.fromkeys(linked, linked)

    def erase_person(self, user):
        accounts = self.same[user]
        for marker in self.markers.values():
            marker.erased |= marker.owner in accounts
            marker.sent_to -= accounts
            marker.told = {(other, room) for other, room in marker.told if other not in accounts}
        for room in self.members.values():
            room -= accounts
        self.same |= {each: {each} for each in accounts}

    def allows(self, word, user, room):
        marker = self.markers[word]
        if room:
            return room in marker.rooms
        return not marker.erased and bool(
            self.same[user] & {marker.owner, *marker.sent_to, *(told for told, _ in marker.told)}
        )
