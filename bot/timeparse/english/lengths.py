"""Lengths of time: "in an hour", "two days before", "for a week"."""

from bot.timeparse.english.vocabulary import DAY, SPAN, daypart_of, length_of, word
from bot.timeparse.grammar import Kind
from bot.timeparse.parts import Parts

RULES = [
    word(
        rf"(?:in|after|within) (?:(?:about|around|exactly|another|the next) )?({SPAN})(?:(?: ')? time| from now)?",
        lambda m: length_of(m[1]),
    ),
    word(rf"({SPAN}) (?:from now|later|hence|from today)", lambda m: length_of(m[1])),
    word(rf"({SPAN}) ago", lambda m: length_of(m[1], -1)),
    word(
        rf"(?:in )?({SPAN}) (?:after|from)|(a week|a fortnight) on(?= {DAY})",
        lambda m: length_of(m[1] or m[2]).but(relative=True),
    ),
    word(
        rf"({SPAN}) (?:before(?:hand)?|prior(?: to)?|ahead(?: of(?: time)?)?|earl(?:y|ier)|in advance(?: of)?)",
        lambda m: length_of(m[1], -1).but(relative=True),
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
    word(rf"(?:for )?(?:the next )?({SPAN})(?! from now| from today| before)", lambda m: length_of(m[1]), Kind.LASTING),
    word(r"for the next (hours|week|month|year)", lambda m: length_of(f"1 {m[1]}"), Kind.LASTING),
]
