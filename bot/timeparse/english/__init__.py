"""English wording for times, written against `Text.plain`, where every ordinal ends in "th"."""

from bot.timeparse.english import clocks, dates, doubts, lengths, repeats

RULES = [*clocks.RULES, *dates.RULES, *lengths.RULES, *repeats.RULES, *doubts.RULES]
