"""Merges the matches of one phrase, such as "every day", "at 9", "until" and "Friday", into one `Parts`."""

import re

from memory.text.time.parts import TIME, WITHIN_A_DAY, Parts
from memory.text.time.rules import DOUBTFUL, MatchKind, RuleMatch

MARKERS = {MatchKind.STARTING: "starting", MatchKind.UNTIL: "until", MatchKind.EXCEPT: "excepted"}
_ALSO = re.compile(r"\band\b|[,/、和及与跟]", re.ASCII)
_EITHER = re.compile(r"\bor\b|或", re.ASCII)


def merge_matches(plain: str, run: list[RuleMatch], beside_request: bool) -> Parts:
    """Returns what a run of neighbouring matches says together.

    A marker, such as "until", gives the matches after it a role: they describe the start, the end or the exceptions of
    a repeat. The other matches have the role "main".
    """
    roles = {"main": Parts()}
    role, position = "main", run[0].start
    for match in run:
        gap, position = plain[position : match.start], match.end
        parts = DOUBTFUL if _EITHER.search(gap) else match.parts
        if match.kind in MARKERS:
            role = MARKERS[match.kind]
            continue
        if match.kind is MatchKind.DURATION:
            is_delay = role == "starting" or (beside_request and len(run) == 1)  # "a reminder for 15 minutes"
            words = plain[match.start : match.end]
            if not is_delay and words.isascii() and not words.startswith("for"):
                continue
            parts, role = parts if is_delay else Parts(until=parts), "main"
        if role == "excepted" and parts.weekdays:
            roles["main"] = roles["main"].replace(excepted=roles["main"].excepted + parts.weekdays)
            continue
        if _returns_to_main(parts, role, roles):
            role = "main"
        roles[role] = merge_parts(roles.get(role, Parts()), parts, gap)
    main = roles.pop("main")
    if "excepted" in roles or any(parts.doubtful for parts in roles.values()) or _pairs_days_with_times(run):
        return main.replace(doubtful=True)
    return main.replace(**roles)


def merge_parts(parts: Parts, more: Parts, gap: str) -> Parts:
    """Merges two parts of a time, and marks the result as doubtful if they contradict each other.

    `gap` is the text between them. It tells a list, such as "at 8 and at 9", from a contradiction.
    """
    if {parts.frequency, more.frequency} == {"DAILY", "WEEKLY"}:  # "every day on weekdays"
        parts, more = parts.replace(frequency="WEEKLY"), more.replace(frequency="WEEKLY")
    elif parts.frequency in WITHIN_A_DAY and more.frequency in ("DAILY", "WEEKLY"):
        more = more.without("frequency")
    elif parts.frequency in ("DAILY", "WEEKLY") and more.frequency in WITHIN_A_DAY:
        parts = parts.without("frequency")
    has_conjunction = _ALSO.search(gap) is not None
    is_list_by_field = {
        "weekdays": has_conjunction or not gap.strip(),
        "days": has_conjunction,
        "clocks": has_conjunction or len(parts.dayparts) > len(parts.clocks),
        "dayparts": has_conjunction or bool(parts.clocks),
    }
    for name, is_list in is_list_by_field.items():
        if is_list and parts.has(name) and more.has(name):
            parts, more = parts.replace(**{name: getattr(parts, name) + getattr(more, name)}), more.without(name)
    if parts.dayparts:  # "tonight in the evening"
        more = more.without("dayparts")
    return parts.merge(more) or parts.replace(doubtful=True)


def _returns_to_main(parts: Parts, role: str, roles: dict[str, Parts]) -> bool:
    """Returns whether `parts` describes the reminder itself, although it follows a marker.

    In "every day until Friday at 9" the hour is the reminder's, but in "every hour until 5" it is the end.
    """
    main = roles["main"]
    ends_at_a_time = role == "until" and (role not in roles or main.frequency in WITHIN_A_DAY or main.has(*TIME))
    return parts.has("frequency", "doubtful", "zone", "plus_seconds") or (parts.has(*TIME) and not ends_at_a_time)


def _pairs_days_with_times(run: list[RuleMatch]) -> bool:
    """Returns whether each day has its own time, as in "Monday at 9 and Friday at 5", which is two reminders."""
    if any(match.kind in MARKERS for match in run):
        return False
    shape = "".join("t" if match.parts.clocks else "d" * match.parts.has("weekdays", "days") for match in run)
    return re.search("dt+d+t|td+t+d", shape) is not None
