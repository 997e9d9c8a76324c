"""What a message's form says of whom it is for. It can only keep Kith silent, or make it ask. Pure functions."""

import re
from collections.abc import Collection

from bot.core.turn_log import REPLIES_TO, TO_SOMEONE
from memory import Entry
from memory.text.normalization import fold
from memory.text.speech import is_question, seeks_knowledge, sentences

# Slack gives a reaction's name, and the other platforms give the emoji. Either may have a skin tone.
_THUMB = r"\s*(?:{emoji}[\U0001F3FB-\U0001F3FF\ufe0f]*|:(?:{names})(?:::skin-tone-\d|_tone\d)?:)\s*"
THUMBS_UP = re.compile(_THUMB.format(emoji="👍", names=r"\+1|thumbs_?up"))
THUMBS_DOWN = re.compile(_THUMB.format(emoji="👎", names=r"-1|thumbs_?down"))


def looks_like_a_question(text: str) -> bool:
    return seeks_knowledge(text) or "؟" in text or any(map(is_question, sentences(text[:2000])))


def names(text: str, name: str) -> bool:
    """Whether a text opens with someone's name, or has it after an @."""
    pattern = rf"(?:^\s*|@){re.escape(fold(name))}(?![a-z0-9])"
    return bool(name) and re.search(pattern, fold(text[:500])) is not None


def is_for_someone(message: Entry, speakers: Collection[str]) -> bool:
    """A name that only opens the message needs a comma or a colon, since "Will" may also start a question."""
    opening = re.match(r"\s*([^,:，：]{1,60})[,:，：]", message.text)
    is_called = opening is not None and fold(opening[1].strip()) in map(fold, speakers)
    return TO_SOMEONE in message.details or is_called or message.text.lstrip().startswith("@")


def responds_to(message: Entry, question: Entry) -> bool:
    """Whether someone else's message replies to the question, is in its thread, or is directed at its asker."""
    is_under = message.conversation == f"{question.conversation}:{question.message_id}"
    is_reply = message.details.get(REPLIES_TO) == question.message_id
    return message.person != question.person and (is_under or is_reply or names(message.text, question.speaker))
