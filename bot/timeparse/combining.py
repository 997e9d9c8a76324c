"""Add up the pieces of one phrase: "every day", "at 9", "until", "Friday"."""

import re

from bot.timeparse.grammar import DOUBT, Kind, Piece
from bot.timeparse.parts import TIME, WITHIN_A_DAY, Parts

MARKERS = {Kind.STARTING: "starting", Kind.UNTIL: "until", Kind.EXCEPT: "excepted"}
_ALSO = re.compile(r"\band\b|[,/、和及与跟]", re.ASCII)
_EITHER = re.compile(r"\bor\b|或", re.ASCII)


def combined(plain: str, run: list[Piece], beside_request: bool) -> Parts:
    roles = {"main": Parts()}
    role, position = "main", run[0].start
    for piece in run:
        gap, position = plain[position : piece.start], piece.end
        parts = DOUBT if _EITHER.search(gap) else piece.parts
        if piece.kind in MARKERS:
            role = MARKERS[piece.kind]
            continue
        if piece.kind is Kind.LASTING:
            is_delay = role == "starting" or (beside_request and len(run) == 1)  # "a reminder for 15 minutes"
            words = plain[piece.start : piece.end]
            if not is_delay and words.isascii() and not words.startswith("for"):
                continue
            parts, role = parts if is_delay else Parts(until=parts), "main"
        if role == "excepted" and parts.weekdays:
            roles["main"] = roles["main"].but(excepted=roles["main"].excepted + parts.weekdays)
            continue
        if _returns_to_main(parts, role, roles):
            role = "main"
        roles[role] = added(roles.get(role, Parts()), parts, gap)
    main = roles.pop("main")
    if "excepted" in roles or any(parts.doubtful for parts in roles.values()) or _pairs_days_with_times(run):
        return main.but(doubtful=True)
    return main.but(**roles)


def added(parts: Parts, more: Parts, gap: str) -> Parts:
    """`gap` is what stands between the two, and tells a list from a contradiction."""
    if {parts.frequency, more.frequency} == {"DAILY", "WEEKLY"}:  # "every day on weekdays"
        parts, more = parts.but(frequency="WEEKLY"), more.but(frequency="WEEKLY")
    elif parts.frequency in WITHIN_A_DAY and more.frequency in ("DAILY", "WEEKLY"):
        more = more.without("frequency")
    elif parts.frequency in ("DAILY", "WEEKLY") and more.frequency in WITHIN_A_DAY:
        parts = parts.without("frequency")
    listed = _ALSO.search(gap) is not None
    lists = {
        "weekdays": listed or not gap.strip(),
        "days": listed,
        "clocks": listed or len(parts.dayparts) > len(parts.clocks),
        "dayparts": listed or bool(parts.clocks),
    }
    for name, is_list in lists.items():
        if is_list and parts.has(name) and more.has(name):
            parts, more = parts.but(**{name: getattr(parts, name) + getattr(more, name)}), more.without(name)
    if parts.dayparts:  # "tonight in the evening"
        more = more.without("dayparts")
    return parts.joined(more) or parts.but(doubtful=True)


def _returns_to_main(parts: Parts, role: str, roles: dict[str, Parts]) -> bool:
    """In "every day until Friday at 9" the hour is the reminder's; in "every hour until 5" it is the end."""
    main = roles["main"]
    ends_at_a_time = role == "until" and (role not in roles or main.frequency in WITHIN_A_DAY or main.has(*TIME))
    return parts.has("frequency", "doubtful", "zone", "plus_seconds") or (parts.has(*TIME) and not ends_at_a_time)


def _pairs_days_with_times(run: list[Piece]) -> bool:
    """As in "Monday at 9 and Friday at 5", which is two reminders."""
    if any(piece.kind in MARKERS for piece in run):
        return False
    shape = "".join("t" if piece.parts.clocks else "d" * piece.parts.has("weekdays", "days") for piece in run)
    return re.search("dt+d+t|td+t+d", shape) is not None
