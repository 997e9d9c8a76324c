"""The English rules for vague words, which make Kith ask: "tomorrow after work" is not tomorrow at nine."""

from memory.text.time.english.vocabulary import AM_PM, AT, DAY, NOT_A_COUNT, NTH, UNIT, word
from memory.text.time.parts import Parts
from memory.text.time.rules import DOUBTFUL, MatchKind

RULES = [
    word(r"(?:when|once|as soon as) (?:i|we) (?:get|wake|arrive|leave|finish|am)", Parts(vague=True), MatchKind.HINT),
    word(r"(?<=at )(?:[a-z]+ (?:am|pm)|(?:half|quarter) (?:past|to))|[a-z\d]+ hundred", DOUBTFUL),
    word(r"(?:(?<=in )the |next )(?:spring|summer|autumn|winter)|no (?:, )?wait|i mean", DOUBTFUL, MatchKind.WEAK),
    word(r"(?<=on )(?:(?:st )?[a-z]+'s|mothers|fathers|independence|labou?r|memorial|election|pay) day", DOUBTFUL),
    word(r"(?<=on )(?:(?:my|our|[a-z]+'s) (?:birthday|anniversary)|payday|eid|diwali|passover|hanukkah)", DOUBTFUL),
    word(r"(?:at|before|after|around) (?:sun(?:set|rise|down)|dawn|dusk|(?:bed|dinner|tea) ?time)|eod|cob", DOUBTFUL),
    word(r"(?:the )?(?:end|close) of (?:the |my )?(?:work )?(?:day|business|week|year)", DOUBTFUL),
    word(r"(?:before|after) (?:work|school|class|lunch|dinner|breakfast|bed)", Parts(vague=True), MatchKind.HINT),
    word(rf"(?:in|every) (?:a few|few|several|some) {UNIT}|every (?:so often|now and then|other)", DOUBTFUL),
    word(
        rf"(?:the )?{NTH} week|(?:the )?[1-5]th {DAY}|\d+ (?:working|business) days|\d+ or \d+(?: {AM_PM}| {UNIT})",
        DOUBTFUL,
    ),
    word(rf"{AT} \d+\.\d+{NOT_A_COUNT}|\d+(?::\d+)+|\d+ : \d+|oclock", DOUBTFUL),
    word(r"(?<=m )(?!to |it's |its |is |that |about |the |for |on |in )[a-z]+ time", DOUBTFUL, MatchKind.WEAK),
    word(r"(?<=in )\d+ (?:[,'·٫] )?\d+", DOUBTFUL),  # This is one number, in a notation that the rules do not know.
    word(r"every|(?<!the )(?<!my )(?<!our )next|or \d+", DOUBTFUL, MatchKind.WEAK),
]
