"""What happened in a run under faults, and the checker that reads it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

WORD = re.compile(r"z[mrt]\d+x")  # each message has one: zm for talk, zr for a reminder, zt for one to pass on
SECRET = re.compile(r"ze\d+x")  # it is said, asked about and erased
_DOUBT_BEFORE, _DOUBT_AFTER = 4, 2  # seconds around a fault in which a send may have been under way


@dataclass
class Delivery:
    chat: str
    text: str
    at: float
    answer_lost: bool = False
    draft: str = ""  # what it first said, if it was edited since


@dataclass
class Secret:
    word: str
    chats: set  # where it may be seen
    was_recalled: bool = False
    erased_at: float | None = None


@dataclass
class History:
    said: dict = field(default_factory=dict)  # each word's chat, in the order sent
    may_see: dict = field(default_factory=dict)  # for each chat, the chats whose words may appear in it
    passed_to: dict = field(default_factory=dict)  # the chat that each zt word is for
    secrets: list = field(default_factory=list)
    stored_secrets: set = field(default_factory=set)  # those that are anywhere in the database at the end
    delivered: list = field(default_factory=list)
    disruptions: list = field(default_factory=list)  # from when until when
    logged: list = field(default_factory=list)  # words, in the order that Kith took them in
    reminders: list = field(default_factory=list)  # the word of each stored reminder
    current_facts: list = field(default_factory=list)  # (person, attribute) of each
    dead: list = field(default_factory=list)
    crashes: int = 0  # processes that ended by themselves
    log: str = ""


def check(history):
    """Returns the problems, and how many messages were repeated because their send was in doubt."""
    repeats = list(_repeats(history))
    problems = [
        *_losses(history),
        *_disorder(history),
        *(f"two current versions of {fact}" for fact, count in Counter(history.current_facts).items() if count > 1),
        *_crossings(history),
        *_stale_windows(history),
        *_faults_of_erasure(history),
        *(f"repeated without doubt: {first.text[:60]}" for first, in_doubt in repeats if not in_doubt),
        *(f"a job was given up: {error}" for error in history.dead),
        *["a process crashed"] * history.crashes,
    ]
    return problems, sum(in_doubt for _, in_doubt in repeats)


def answered(text):
    return WORD.findall(text.partition(" Seen")[0]) if text.startswith("Got") else []


def _losses(history):
    logged, stored = Counter(history.logged), Counter(history.reminders)
    reminded = {word for each in history.delivered if "⏰" in each.text for word in WORD.findall(each.text)}
    answers = {word for each in history.delivered for word in answered(each.text)}
    passed = {(word, each.chat) for each in history.delivered if "💬" in each.text for word in WORD.findall(each.text)}
    excused = _excused(history)
    for word in history.said:
        if word in history.passed_to and (word, history.passed_to[word]) not in passed:
            yield f"{word} was never passed on"
        if logged[word] != 1:
            yield f"{word} is in the log {logged[word]} times"
        if word.startswith("zr") and (word not in reminded or stored[word] != 1):
            yield f"{word} was stored {stored[word]} times, and {'sent' if word in reminded else 'never sent'}"
        if word.startswith("zm") and word not in answers and word not in excused:
            yield f"{word} was never answered"


def _excused(history):
    """An apology for the model's absence stands for the words between the replies before and after it."""
    position = {word: index for index, word in enumerate(history.said)}
    latest, gaps, sorry = defaultdict(lambda: -1), defaultdict(list), set()
    for each in history.delivered:
        if "reach my model" in each.text:
            sorry.add(each.chat)
        for word in answered(each.text):
            if position[word] > latest[each.chat]:
                if each.chat in sorry:
                    gaps[each.chat].append(range(latest[each.chat], position[word]))
                sorry.discard(each.chat)
                latest[each.chat] = position[word]
    for chat in sorry:
        gaps[chat].append(range(latest[chat], len(position)))
    return {word for word, chat in history.said.items() if any(position[word] in gap for gap in gaps[chat])}


def _disorder(history):
    position = {word: index for index, word in enumerate(history.said)}
    replies = dict.fromkeys(word for each in history.delivered for word in answered(each.text))
    for what, words in (("taken in", history.logged), ("answered", replies)):
        latest = defaultdict(int)
        for word in words:
            if position[word] < latest[history.said[word]]:
                yield f"{word} was {what} out of order in {history.said[word]}"
            latest[history.said[word]] = position[word]


def _crossings(history):
    for each in history.delivered:
        for word in WORD.findall(f"{each.text} {each.draft}"):
            if history.said[word] not in history.may_see[each.chat] and history.passed_to.get(word) != each.chat:
                yield f"{word} crossed from {history.said[word]} to {each.chat}"


def _stale_windows(history):
    """Whichever worker answers a message, its model has been shown the message before."""
    latest, before = {}, {}
    for word, chat in history.said.items():
        before[word], latest[chat] = latest.get(chat, ""), word
    for each in history.delivered:
        for word in answered(each.text) if " Seen" in each.text else ():
            if before[word].startswith("zm") and before[word] not in each.text:
                yield f"{word} was answered without {before[word]}, which came just before it"


def _faults_of_erasure(history):
    said_in = defaultdict(list)
    for each in history.delivered:
        for word in set(SECRET.findall(each.text)):
            said_in[word].append(each)
    for secret in history.secrets:
        if not secret.was_recalled:
            yield f"{secret.word} was not found by a search"
        if secret.erased_at is None or secret.word in history.stored_secrets:
            yield f"{secret.word} was not erased"
        for each in said_in[secret.word]:
            if each.chat not in secret.chats:
                yield f"{secret.word} crossed to {each.chat}"
            if secret.erased_at and each.at > secret.erased_at:
                yield f"{secret.word} was said after it was erased"


def _repeats(history):
    """Each copy that was followed by another, and whether its send was in doubt."""
    earlier = {}
    for each in history.delivered:
        for key in {(each.chat, word) for word in answered(each.text)[:1]} or {(each.chat, each.text)}:
            if (first := earlier.get(key)) and WORD.search(each.text):
                cut_off = any(
                    start - _DOUBT_BEFORE < first.at < end + _DOUBT_AFTER for start, end in history.disruptions
                )
                # The first copy may be the draft of a streamed reply, and so only its start.
                is_draft = first.text.startswith("Got") and " Seen" not in first.text
                yield first, (is_draft or each.text == first.text) and (first.answer_lost or cut_off)
            earlier[key] = each
