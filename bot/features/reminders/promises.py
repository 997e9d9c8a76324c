"""Checks that the model promises no reminder that was not stored."""

import re
from dataclasses import dataclass
from datetime import timedelta

from bot.core import ReminderDraft, ReplyDraft, Turn
from bot.features.reminders import formatting
from bot.features.reminders.service import ReminderService
from bot.timeparse import Schedule, read_request
from bot.timeparse.checking import unread_words

_PROMISE = re.compile(
    r"\bI(?:['’]ll| will| shall|['’]m going to)(?: \w+){0,4}? (?:remind|ping|nudge|notify|alert)\b"
    r"|\bI(?:['’]ll| will|['’]ve| have)(?: \w+){0,2}? (?:set|send|schedule|scheduled|create|created|add|added)"
    r"(?: \w+){0,3}? reminder|\bI (?:set|scheduled|added)(?: \w+){0,2}? reminder"
    r"|\breminder(?: is| has been)?(?: now| all)? (?:set|scheduled|created|added)\b"
    r"|(?<!不)(?:会|将|到时候?)[^。！？\n]{0,20}提醒[你您]|已[^。！？\n]{0,20}(?:设置|设好|设定|添加)[^。！？\n]{0,20}提醒",
    re.IGNORECASE,
)
_OFFER = re.compile(r"\b(?:if|once|when you|tell me|let me know)\b|[?？]|如果|告诉我", re.IGNORECASE)
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_JUST_SET = timedelta(minutes=10)


def promises_reminder(reply: str) -> bool:
    return any(_PROMISE.search(sentence) and not _OFFER.search(sentence) for sentence in _SENTENCE.findall(reply))


@dataclass
class PromiseChecker:
    service: ReminderService

    async def check(self, turn: Turn, reply: ReplyDraft) -> str:
        """If the reply promises a reminder that no tool set, set it now, or else say that there is none."""
        text = reply.text
        if not promises_reminder(text) or any(name.endswith(("reminder", "reminders")) for name in reply.tools_used):
            return text
        request = read_request(turn.text, turn.now, commanded=True, region=turn.person.region)
        if (
            request
            and request.what
            and isinstance(request.when, Schedule)
            and not unread_words(turn.text, request, turn.now)
        ):
            draft = ReminderDraft(request=request, said=turn.text, said_at=turn.now)
            await turn.work.commit(lambda: self.service.create(turn, draft))
            return text[
                : min(found.start() for found in _SENTENCE.finditer(text) if promises_reminder(found[0]))
            ].strip()
        recent = [each for each in await self.service.visible_to(turn) if turn.now - each.touched_at < _JUST_SET]
        if recent and recent[0].due_at:  # the reply may mean this one, so show what is stored
            return f"{text}\n\n{turn.t('reminders.only_this', line=formatting.line(turn, recent[0]))}"
        return f"{text}\n\n{turn.t('reminders.not_stored')}"
