"""/catchup [ROOM] [WHEN]"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Phrases, Turn, say, say_not_found
from bot.core.services.people.notifications import next_time
from bot.features.catch_up.formatting import missed
from bot.features.catch_up.service import CatchUpService, chosen_rooms
from bot.infra.i18n import shortened
from bot.timeparse import without_times
from bot.timeparse.clock_settings import read_clock
from memory.text.periods import find_period
from memory.text.terms import terms

CATCH_UP_PHRASES = Phrases(
    (r"what(?:['’]?d| did| have) i miss(?:ed)?(.{0,60})", r"\1"),
    (r"catch me up(?: on)?(.{0,60})", r"\1"),
    (r"我错过了(?:什么|啥)", ""),
)
_LENGTH = re.compile(
    r"(?i)(?:(?:in )?the )?(?:last |past )?(\d{1,3}) ?(m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)(?: ago)?"
)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass
class CatchUpHandlers:
    service: CatchUpService

    async def command(self, turn: Turn, words: str) -> None:
        """Answers in private. If it is asked in a room, the answer is about that room unless another is named."""
        rooms, tokens = await self.service.rooms_for(turn, words), words.split()
        if not rooms:
            return say_not_found(turn, turn.t("catch_up.no_rooms"))
        for cut in range(min(len(tokens), 8) + 1):
            name, when = " ".join(tokens[:cut]), " ".join(tokens[cut:])
            chosen = chosen_rooms(name, rooms, turn.origin.room)
            if chosen and (not when or (since := _parse_start(when, turn.now))):
                break
        else:
            titles = ", ".join(room.title for room in rooms)
            return say(turn, turn.t("catch_up.how", words=shortened(words, 60), rooms=titles))
        for reply in missed(turn, [await self.service.read(turn, room, since if when else None) for room in chosen]):
            say(turn, reply)


def _parse_start(words: str, now: datetime) -> datetime | None:
    """Returns the moment in the past at which the time in these words starts."""
    words = re.sub(r"(?i)^(?:since|from|on) ", "", words)
    if length := _LENGTH.fullmatch(words):
        return now - timedelta(**{_UNITS[length[2][0].lower()]: int(length[1])})
    if clock := read_clock(words):
        return next_time(clock, now) - timedelta(days=1)
    has_other_words = terms(re.sub(r"(?i)yesterday|last|night|昨天|上周", "", without_times(words, now)))
    found = None if has_other_words else find_period(words, now, str(now.tzinfo))
    return found.start if found and found.start <= now else None
