"""How long talk waits to be read. A reading costs much the same for one line as for fifty. Pure functions."""

from datetime import datetime, timedelta

from memory.messages.unread import WaitingTalk

TRAFFIC_PERIOD = timedelta(hours=1)
_QUIET_MESSAGES = 8  # A place with no more messages than this in the period is quiet.
_FULL_STRETCH = 60
# These count in units of the shortest wait, which is KITH_LEARN_AFTER_SECONDS.
_FOR_EACH_MORE_MESSAGE = 3
_LONGEST_IN_A_ROOM, _LONGEST_IN_PRIVATE = 60, 10
_AFTER_A_REQUEST = 60


def first_wait(shortest: timedelta, *, was_request: bool) -> timedelta:
    """A request that a tool has carried out seldom holds more, so it waits for a later reading to share."""
    return shortest * (_AFTER_A_REQUEST if was_request else 1)


def due_at(talk: WaitingTalk, shortest: timedelta, *, in_room: bool) -> datetime:
    if talk.messages >= _FULL_STRETCH:
        return talk.since
    units = 1 + _FOR_EACH_MORE_MESSAGE * max(0, talk.traffic - _QUIET_MESSAGES)
    return talk.since + shortest * min(units, _LONGEST_IN_A_ROOM if in_room else _LONGEST_IN_PRIVATE)
