"""Wording that keeps a half-read time from being set: "tomorrow after work" is not tomorrow at nine."""

from bot.timeparse.english.vocabulary import AT, DAY, HALF, NOT_A_COUNT, NTH, UNIT, word
from bot.timeparse.grammar import DOUBT, Kind
from bot.timeparse.parts import Parts

RULES = [
    word(r"(?:when|once|as soon as) (?:i|we) (?:get|wake|arrive|leave|finish|am)", Parts(vague=True), Kind.HINT),
    word(r"(?<=at )(?:[a-z]+ (?:am|pm)|(?:half|quarter) (?:past|to))|[a-z\d]+ hundred", DOUBT),
    word(r"(?:(?<=in )the |next )(?:spring|summer|autumn|winter)|no (?:, )?wait|i mean", DOUBT, Kind.WEAK),
    word(r"(?<=on )(?:(?:st )?[a-z]+'s|mothers|fathers|independence|labou?r|memorial|election|pay) day", DOUBT),
    word(r"(?<=on )(?:(?:my|our|[a-z]+'s) (?:birthday|anniversary)|payday|eid|diwali|passover|hanukkah)", DOUBT),
    word(r"(?:at|before|after|around) (?:sun(?:set|rise|down)|dawn|dusk|(?:bed|dinner|tea) ?time)|eod|cob", DOUBT),
    word(r"(?:the )?(?:end|close) of (?:the |my )?(?:work )?(?:day|business|week|year)", DOUBT),
    word(r"(?:before|after) (?:work|school|class|lunch|dinner|breakfast|bed)", Parts(vague=True), Kind.HINT),
    word(rf"(?:in|every) (?:a few|few|several|some) {UNIT}|every (?:so often|now and then|other)", DOUBT),
    word(
        rf"(?:the )?{NTH} week|(?:the )?[1-5]th {DAY}|\d+ (?:working|business) days|\d+ or \d+(?: {HALF}| {UNIT})",
        DOUBT,
    ),
    word(rf"{AT} \d+\.\d+{NOT_A_COUNT}|\d+(?::\d+)+|\d+ : \d+|oclock", DOUBT),
    word(r"(?<=m )(?!to |it's |its |is |that |about |the |for |on |in )[a-z]+ time", DOUBT, Kind.WEAK),
    word(r"every|(?<!the )(?<!my )(?<!our )next|or \d+", DOUBT, Kind.WEAK),
]
