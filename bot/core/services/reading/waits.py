"""How long talk waits to be read. A reading costs much the same for one line as for fifty. Pure functions."""

import re
from datetime import datetime, timedelta

from memory.messages.unread import WaitingTalk
from memory.text.speech import is_personal, kind_in, sentences

TRAFFIC_PERIOD = timedelta(hours=2)
_QUIET_MESSAGES = 8  # A place with no more messages than this in the period is quiet.
_FULL_STRETCH = 60
# These count in units of the shortest wait, which is KITH_LEARN_AFTER_SECONDS.
_FOR_EACH_MORE_MESSAGE = 3
_LONGEST_IN_A_ROOM, _LONGEST_IN_PRIVATE = 40, 8
_AFTER_A_SIMPLE_REQUEST = 480
_ONE_SHORT_CLAUSE = re.compile(r"[^,;\n，、；،]{1,100}")


def first_wait(shortest: timedelta, answered: str, *, used_tool: bool) -> timedelta:
    """A short request or question that Kith has answered seldom holds a fact, so it waits to share a later reading."""
    is_short = _ONE_SHORT_CLAUSE.fullmatch(answered) and len(sentences(answered)) == 1
    is_plain_question = answered.endswith(("?", "？", "؟")) and not is_personal(answered)
    is_simple = is_short and (used_tool or is_plain_question) and kind_in(answered) == "other"
    return shortest * (_AFTER_A_SIMPLE_REQUEST if is_simple else 1)


def due_at(talk: WaitingTalk, shortest: timedelta, *, in_room: bool) -> datetime:
    if talk.messages >= _FULL_STRETCH:
        return talk.since
    units = 1 + _FOR_EACH_MORE_MESSAGE * max(0, talk.traffic - _QUIET_MESSAGES)
    return talk.since + shortest * min(units, _LONGEST_IN_A_ROOM if in_room else _LONGEST_IN_PRIVATE)
