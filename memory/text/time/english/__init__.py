"""The grammar's English rules. They match `NormalizedText.plain`, where every ordinal ends in "th"."""

from memory.text.time.english import clocks, dates, durations, repeats, vague

RULES = [*clocks.RULES, *dates.RULES, *durations.RULES, *repeats.RULES, *vague.RULES]
PERIOD_RULES = [*clocks.PERIOD_RULES, *dates.PERIOD_RULES]
