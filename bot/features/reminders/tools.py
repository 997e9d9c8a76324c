"""Reminders as the model meets them, and the check that it promises none which was not stored."""

import re
from datetime import timedelta
from typing import Literal

from pydantic import Field

from bot.core.plugin import Feature
from bot.core.tools import SHOWN, Call, Fault, Input, NeedsApproval, Permission, ToolFailed, tool
from bot.core.turn import Turn
from bot.features.reminders import formatting as wording
from bot.features.reminders.create import Draft, Setting
from bot.features.reminders.matching import meant
from bot.features.reminders.repository import Book
from bot.features.reminders.update import Changing
from bot.timeparse import (
    Cancel,
    Done,
    Move,
    ReminderChange,
    ReminderRequest,
    Rename,
    Schedule,
    Skip,
    Snooze,
    Unclear,
    read_request,
    read_when,
)

_ABOUT_REMINDERS = re.compile(
    r"remind|nudge me|提醒|recu[eé]rd|rappel|erinner|lembr|ricord|напомн|リマイン", re.IGNORECASE
)
_ASKS_FOR_A_CHANGE = re.compile(
    r"\b(?:skip|pause|snooze|postpone|reschedule|move|cancel|rename)\b|跳过|暂停|推迟|改到|取消", re.IGNORECASE
)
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


class SetReminder(Input):
    """Set a reminder. Kith confirms it, or asks for a missing time."""

    what: str = Field(description="Sent word for word, so in the person's language")
    when: str = Field(
        description='The time that was asked for, in English: "tomorrow at 9", "every other Friday 18:00", '
        '"an hour before the dentist", "2027-03-11 09:00". Empty if none was given'
    )
    who: str = Field("me", description='"me", "room", or the name of a member of this room')
    task: bool = Field(False, description="At that time, carry out `what` as a request to you")


class ListReminders(Input):
    """List the reminders here."""


class ChangeReminder(Input):
    """Change a reminder. Kith confirms it."""

    which: str = Field(description="Words from its text")
    action: Literal["move", "skip", "snooze", "done", "cancel", "rename"]
    when: str = Field("", description="In English: the new time, or the period to skip")
    what: str = Field("", description="To rename it: its new text")


def promises_reminder(reply: str) -> bool:
    return any(_PROMISE.search(sentence) and not _OFFER.search(sentence) for sentence in _SENTENCE.findall(reply))


def _only_in_their_own_words(call: Call) -> None:
    """A scheduled task later runs with its maker's authority, so untrusted text must not word it unseen."""
    if call.tainted and not call.approved:
        raise NeedsApproval


class ReminderTools:
    def __init__(self, book: Book, setting: Setting, changing: Changing) -> None:
        self._book = book
        self._setting = setting
        self._changing = changing

    def feature(self) -> Feature:
        tools = [
            tool(
                "set_reminder",
                SetReminder,
                self._set,
                Permission.CHANGE,
                seconds=600,
                common=True,
                invited_by=_ABOUT_REMINDERS,
            ),
            tool("list_reminders", ListReminders, self._list, Permission.READ, common=True),
            tool(
                "change_reminder",
                ChangeReminder,
                self._change,
                Permission.CHANGE,
                common=True,
                invited_by=_ASKS_FOR_A_CHANGE,
            ),
        ]
        return Feature(tools=lambda _: tools, review=self._keep_promise)

    async def _set(self, call: Call, given: SetReminder) -> str:
        if given.task:
            _only_in_their_own_words(call)
        turn = call.turn
        now = turn.now
        read = read_request(given.when, now, commanded=True, region=turn.person.region)
        when = read.when if read else Unclear(reason="missing")
        half_read = read is not None and len(read.what.split()) > 1
        if given.when and (half_read or (isinstance(when, Unclear) and when.reason in ("missing", "ambiguous"))):
            when = await self._setting.read_by_model(turn, given.when)
        target: Literal["me", "room", "named"] = (
            "me" if given.who == "me" else "room" if given.who == "room" else "named"
        )
        request = ReminderRequest(
            what=given.what, when=when, target=target, name=given.who, nag=read.nag if read else None
        )
        kind: Literal["reminder", "task"] = "task" if given.task else "reminder"
        draft = Draft(request=request, kind=kind, said_time=given.when, said_at=now)

        async def take() -> str:
            return SHOWN + await self._setting.take(turn, draft)

        return await call.once(take)

    async def _list(self, call: Call, _: ListReminders) -> str:
        active = [reminder for reminder in await self._book.visible_to(call.turn) if reminder.due_at]
        call.rests_on.extend(id for reminder in active[:50] for id in reminder.rests_on)
        return "\n".join(wording.line(call.turn, reminder) for reminder in active[:50]) or "There are none."

    async def _change(self, call: Call, given: ChangeReminder) -> str:
        turn, which = call.turn, given.which
        changes: dict[str, ReminderChange] = {
            "move": Move(which=which, words=given.when),
            "skip": Skip(which=which, words=given.when),
            "snooze": Snooze(which=which, until=read_when(given.when, turn.now) if given.when else None),
            "done": Done(which=which),
            "cancel": Cancel(which=which),
            "rename": Rename(which=which, what=given.what.strip()),
        }
        if given.action == "rename" and not given.what.strip():
            raise ToolFailed(Fault.LOGIC, "what is required")
        change = changes[given.action]
        found = await meant(turn, change)
        if not found:
            raise ToolFailed(Fault.UNAVAILABLE, "no reminder here has those words; list_reminders shows them")
        if len(found) > 1:
            self._changing.ask_which(turn, found, change)
            return SHOWN + "a choice between several reminders"
        if not await self._changing.may_change(turn, found[0]):
            raise ToolFailed(Fault.UNAVAILABLE, "only its maker, its target or an admin may change it")

        if isinstance(change, Rename) and found[0].kind == "task":
            _only_in_their_own_words(call)

        async def apply() -> str:
            return SHOWN + await self._changing.apply(turn, found[0], change)

        return await call.once(apply)

    async def _keep_promise(self, turn: Turn, reply: str) -> str:
        """A promise with no reminder behind it is made good, or else withdrawn."""
        if not promises_reminder(reply) or any(name.endswith(("reminder", "reminders")) for name in turn.tools_done):
            return reply
        request = read_request(turn.text, turn.now, commanded=True, region=turn.person.region)
        if request and request.what and isinstance(request.when, Schedule):
            draft = Draft(request=request, said=turn.text, said_at=turn.now)
            await turn.step(lambda: self._setting.take(turn, draft))
            return ""
        recent = [each for each in await self._book.visible_to(turn) if turn.now - each.touched_at < _JUST_SET]
        if recent and recent[0].due_at:  # it may be speaking of that one, so the record gets the last word
            return f"{reply}\n\n{turn.t('reminders.only_this', line=wording.line(turn, recent[0]))}"
        return f"{reply}\n\n{turn.t('reminders.not_stored')}"
