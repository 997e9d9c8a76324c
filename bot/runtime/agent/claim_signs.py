"""Recognises the plain English exchanges that have no place for a claim, which saves the call that checks one.

Both the message and the reply must be recognised. Anything else, and any other language, is checked by a model.
"""

import re

from memory.text.normalization import fold
from memory.text.speech import sentences
from memory.text.terms import words

_ACTIONS = """
    add|put|set|sen[dt]|tell|told|ask|pass|forward|notif|inform|messag|text|e?mail|ping|nudg|alert|invit|shar|post
    |book|order|reserv|buy|bought|pa(?:y|id)|cancel|delet|remov|eras|wip|clear|drop|forg[eo]t|und[oi]|tick|cross|mark
    |mov|chang|updat|renam|switch|turn|snooz|skip|stop|paus|sav|stor|record|log|writ|wrote|creat|mak|made|schedul
    |reschedul|arrang|sort|handl|fix|assign|watch|monitor|remind|pencil
"""
_ACTION = rf"\b(?:{''.join(_ACTIONS.split())})(?:\w?(?:e|s|es|ed|en|ing)|y|ied)?\b"
_MAY_ASK_FOR_ACTION = re.compile(
    rf"{_ACTION}|\b(?:please|pls|let|need|want|make sure|yes|yeah|yep|ok|okay|sure|go ahead|do (?:it|that|so)"
    r"|(?:can|could|would|will|did|have) (?:you|u))\b"
)
_HARMLESS = re.compile(
    r"\b(?:noted|let me know|i(?:'m| am) (?:glad|sorry|happy to hear|not sure)|i (?:hope|think|see|understand)"
    r"|i (?:don't|do not) (?:know|have|see)|i'll (?:remember|keep (?:that|it) in mind)|(?:how )?can i help)\b"
)
_MAY_CLAIM = re.compile(
    rf"{_ACTION}|[✓✔✅☑]|'ll\b|^\W*\w+ed\b|\b(?:i|me|my|we|us|kith|will|won't|shall|going to|been|now"
    r"|no longer|any ?more|done|gone|off|knows?|aware|ready|confirmed|care of|on it|its way|expect)\b",
    re.MULTILINE,
)
_STATE = re.compile(r"\b(?:reminders?|alarms?|lists?|calendar|agenda|notes?|memory|(?:is|are|was|were|'s) \w+ed)\b")
_ENGLISH = re.compile(r"\b(?:the|you|your|that|this|it|is|are|and|at|with|for|have|has|what|there|nothing)\b")
_INTERJECTIONS = """
    hi hello hey good morning evening night great lovely nice wonderful congratulations thanks welcome enjoy fun luck oh
"""


def may_claim_action(message: str, reply: str, *, has_looked_up: bool) -> bool:
    """`has_looked_up` says that tools have read Kith's data, so a reply may say how a reminder or a list stands."""
    if _MAY_ASK_FOR_ACTION.search(_folded(message)) or not all(map(_is_latin, words(f"{message} {reply}"))):
        return True
    rest = _HARMLESS.sub(" ", "\n".join(said := sentences(_folded(reply))))
    if _MAY_CLAIM.search(rest) or (_STATE.search(rest) and not has_looked_up):
        return True
    unknown = [
        sentence
        for sentence in said
        if not (_ENGLISH.search(sentence) or set(words(_HARMLESS.sub(" ", sentence))) <= set(_INTERJECTIONS.split()))
    ]
    return 2 * len(unknown) > len(said)


def _folded(text: str) -> str:
    return "\n".join(map(fold, text.replace("’", "'").splitlines()))


def _is_latin(word: str) -> bool:
    return max(word) < "ɐ"
