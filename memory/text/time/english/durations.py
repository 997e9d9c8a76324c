"""The English rules for lengths of time: "in an hour", "two days before", "for a week"."""

from memory.text.time.english.vocabulary import DAY, DURATION, daypart_of, parse_duration, word
from memory.text.time.parts import Parts
from memory.text.time.rules import MatchKind

RULES = [
    word(
        rf"(?:in|after|within) (?:(?:about|around|exactly|another|the next) )?({DURATION})(?:(?: ')? time| from now)?",
        lambda m: parse_duration(m[1]),
    ),
    word(rf"({DURATION}) (?:from now|later|hence|from today)", lambda m: parse_duration(m[1])),
    word(rf"({DURATION}) ago", lambda m: parse_duration(m[1], -1)),
    word(
        rf"(?:in )?({DURATION}) (?:after|from)|(a week|a fortnight) on(?= {DAY})",
        lambda m: parse_duration(m[1] or m[2]).replace(relative=True),
    ),
    word(
        rf"({DURATION}) (?:before(?:hand)?|prior(?: to)?|ahead(?: of(?: time)?)?|earl(?:y|ier)|in advance(?: of)?)",
        lambda m: parse_duration(m[1], -1).replace(relative=True),
    ),
    word(
        r"(?:the |1 )?(day|week|night|evening|morning) (before|after)",
        lambda m: Parts(
            plus_days=(7 if m[1] == "week" else 1) * (1 if m[2] == "after" else -1),
            dayparts=() if m[1] in ("day", "week") else daypart_of(m[1]),
            relative=True,
        ),
    ),
    word(r"(?:in|after) (?:an? )?hours", Parts(plus_seconds=3600)),
    word(r"in (\d\d?)(?= to | please|$)", lambda m: Parts(plus_seconds=60 * int(m[1]))),
    word(
        rf"(?:for )?(?:the next )?({DURATION})(?! from now| from today| before)",
        lambda m: parse_duration(m[1]),
        MatchKind.DURATION,
    ),
    word(r"for the next (hours|week|month|year)", lambda m: parse_duration(f"1 {m[1]}"), MatchKind.DURATION),
]
