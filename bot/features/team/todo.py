"""/todo, and the buttons of a commitment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from bot.core import Phrases, Reply, Room, Turn, log_message, say
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.features.team import formatting
from bot.features.team.commitments import CommitmentChange, CommitmentService
from bot.features.team.meeting_handlers import MeetingHandlers
from bot.features.team.meeting_reading import MOST_ITEMS
from bot.features.team.models import (
    AcceptCommitments,
    ChangeCommitment,
    CommitmentButton,
    CommitmentEdit,
    CommitmentRefused,
    MeetingAction,
    MeetingNotes,
    OwnerUnclear,
    SaveCommitment,
    Tracked,
)
from bot.features.team.report_handlers import MINE_WORDS, ReportHandlers
from bot.features.team.rules import parse_due
from bot.features.team.service import TeamService
from bot.infra.i18n import Markup, escaped, shortened
from bot.timeparse import without_times
from bot.timeparse.checking import time_words
from memory.text.terms import terms

_WHAT_IS_LATE = r"(?:what(?:['’]?s| is) (?:late|overdue)|(?:什么|哪些)(?:事项?|任务)?(?:逾期|延误)了)"
TODO_PHRASES = Phrases(
    (r"who(?:['’]?s| is) (?:doing|on) what|who owes what|谁负责什么", ""),
    (r"what (?:do i owe|have i promised|am i on the hook for)|我答应了什么", "mine"),
    (rf"{_WHAT_IS_LATE}|who(?:['’]?s| is) (?:late|behind)", "late"),
    (r"who(?:['’]?s| is) overloaded|谁的(?:事|任务)最多", "all"),
    (rf"(every .{{1,60}}?|每.{{1,20}}?)[,，]? ?(?:tell (?:me|us) |告诉我们?){_WHAT_IS_LATE}", r"late \1"),
    (rf"tell (?:me|us) {_WHAT_IS_LATE} (every .{{1,60}})", r"late \1"),
)

_ACTIONS: dict[str, CommitmentEdit] = {"done": "done", "完成": "done", "drop": "drop", "取消": "drop"}
_ACTIONS |= {"yes": "accept", "take": "accept", "接受": "accept", "no": "refuse", "拒绝": "refuse"}
_ACTIONS |= {"give": "give", "move": "move"}
_ADD = ("add", "添加")
_VERBS = (*_ACTIONS, *_ADD, *MINE_WORDS)
_OWNER_FIRST = re.compile(r"@(\S+?)[:：]? +(.+)|([^:：\d]{1,40})[:：]\s*(.+)", re.DOTALL)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)、])\s*")
_LAST_TO = re.compile(r"(.+) to (.+)", re.IGNORECASE | re.DOTALL)
_BY = re.compile(r"(.+?),? (?:by|due|before) (.+)", re.IGNORECASE | re.DOTALL)


@dataclass
class TodoHandlers:
    team: TeamService
    service: CommitmentService
    membership: MembershipService
    visibility: VisibilityService
    directory: PeopleDirectory
    announcer: FactAnnouncer
    reports: ReportHandlers
    meetings: MeetingHandlers

    async def command(self, turn: Turn, words: str) -> None:
        rooms, named_room = await self.visibility.rooms(turn), None
        tokens = words.split()
        verb_index = next((index for index, word in enumerate(tokens) if word.lower() in _VERBS), len(tokens))
        before = " ".join(tokens[:verb_index])
        has_verb = verb_index < len(tokens)
        if before and has_verb and len(found := rooms_named(before, rooms)) == 1:
            rooms, named_room, tokens = found, found[0], tokens[verb_index:]
        verb, rest = tokens[0].lower() if tokens else "", " ".join(tokens[1:])
        if verb in ("", *MINE_WORDS) and not rest:
            return await self._list(turn, rooms, named_room, mine=bool(verb) or not turn.room)
        if verb not in _VERBS or verb in MINE_WORDS:
            return await self.reports.todo_command(turn, words)
        if not rest:
            return say(turn, turn.t("team.todo_how"))
        try:
            if verb in _ADD and (actions := _action_lines(turn, words.split(maxsplit=verb_index + 1)[-1])):
                return await self._add_all(turn, named_room or turn.room, actions, words)
            if verb in _ADD:
                return await self._add(turn, named_room or turn.room, rest, words)
            return await self._edit(turn, rooms, _ACTIONS[verb], rest, words)
        except (CommitmentRefused, OwnerUnclear) as error:
            return say(turn, formatting.refused(turn, error))

    async def press(self, turn: Turn, button: CommitmentButton) -> None:
        if item := await self.service.own(turn, button.fact):
            await self._store(turn, await self.service.plan_edit(turn, item, button.action))
        else:
            say(turn, turn.t("team.changed_since"))

    async def accept_all(self, turn: Turn, button: AcceptCommitments) -> None:
        own = await self.team.own_commitments(turn, await self.membership.rooms_here(turn))
        offered = [item for item in own if item.fact.id in button.facts and item.details.state == "proposed"]
        changes = [await self.service.plan_edit(turn, item, "accept") for item in offered]

        async def write() -> None:
            stored = [await self.service.store(turn, change) for change in changes] or [None]
            replies = [formatting.commitment_stored(turn, item) for item in stored]
            text = Markup("\n".join(escaped(reply.text) for reply in replies))
            say(turn, Reply(text, [id for reply in replies for id in reply.derived_from]))

        await turn.work.commit_and_finish(write)

    async def change_chosen(self, turn: Turn, button: ChangeCommitment) -> None:
        item = await self.service.find(turn, await self.visibility.rooms(turn), button.fact)
        if not isinstance(item, Tracked):
            return say(turn, turn.t("team.changed_since"))
        edit = _ACTIONS.get(button.verb) or cast(CommitmentEdit, button.verb)
        try:
            return await self._store(turn, await self.service.plan_edit(turn, item, edit, button.target))
        except (CommitmentRefused, OwnerUnclear) as error:
            return say(turn, formatting.refused(turn, error))

    async def save(self, turn: Turn, saved: SaveCommitment) -> None:
        rooms = [room for room in await self.visibility.rooms(turn) if room.id == saved.room]
        old = next(
            (item for item in await self.team.commitments(turn, rooms) if item.fact.version == saved.version), None
        )
        if not rooms or (saved.version and old is None):
            return say(turn, turn.t("team.changed_since"))
        return await self._store(turn, CommitmentChange(rooms[0], saved.commitment, old))

    async def _list(self, turn: Turn, rooms: Sequence[Room], named_room: Room | None, *, mine: bool) -> None:
        items = await (self.team.own_commitments if mine else self.team.commitments)(turn, rooms)
        items = [item for item in items if item.details.is_pending and named_room in (None, item.room)]
        say(turn, formatting.pending_commitments(turn, items, mine=mine))

    async def _add(self, turn: Turn, room: Room | None, words: str, typed: str) -> None:
        owner = ""
        if first := _OWNER_FIRST.fullmatch(words):
            name = first[1] or first[3]
            # In private, "Tax: send the form" names no owner unless there is such a person.
            if room or await self.directory.find(turn, name, await self.membership.rooms_here(turn)):
                owner, words = name, first[2] or first[4]
        task, due = _task_and_due(turn, words)
        if not task:
            return say(turn, turn.t("team.add_how"))
        return await self._store(turn, await self.service.plan_add(turn, room, task, due, owner), typed)

    async def _add_all(self, turn: Turn, room: Room | None, actions: list[MeetingAction], typed: str) -> None:
        if len(actions) > MOST_ITEMS:
            return say(turn, turn.t("team.too_many_lines", limit=MOST_ITEMS))
        return await self.meetings.record(turn, room, MeetingNotes(actions=actions), typed=f"/todo {typed}")

    async def _edit(self, turn: Turn, rooms: Sequence[Room], edit: CommitmentEdit, words: str, typed: str) -> None:
        target = ""
        if edit in ("give", "move"):
            if not (parts := _LAST_TO.fullmatch(words)):
                return say(turn, turn.t("team.todo_how"))
            words, target = parts[1], parts[2]
        if edit == "move":
            if not (due := parse_due(target, turn.said_at, turn.zone)):
                return say(turn, turn.t("team.bad_time", words=shortened(target, 60)))
            target = due
        found = await self.service.find(turn, rooms, words)
        if isinstance(found, Tracked):
            return await self._store(turn, await self.service.plan_edit(turn, found, edit, target), typed)
        return say(turn, formatting.which_commitment(turn, found, words, edit, target))

    async def _store(self, turn: Turn, change: CommitmentChange, typed: str = "") -> None:
        async def write() -> None:
            source = await log_message(turn, "command", f"/todo {typed}")
            stored = await self.service.store(turn, change, source)
            say(turn, formatting.commitment_stored(turn, stored))
            await self.announcer.offer(turn, stored.offers if isinstance(stored, Tracked) else ())

        await turn.work.commit_and_finish(write)


def _action_lines(turn: Turn, text: str) -> list[MeetingAction]:
    """Returns an action for each line if there are several lines, and each starts with its owner's name."""
    lines = [line for each in text.splitlines() if (line := _BULLET.sub("", each).strip())]
    matches = [match for line in lines if (match := _OWNER_FIRST.fullmatch(line))]
    actions = []
    for match in matches if len(matches) == len(lines) > 1 else ():
        words = match[2] or match[4]
        task, due = _task_and_due(turn, words)
        actions.append(MeetingAction(task=task or words, owner=(match[1] or match[3]).strip(), due=due))
    return actions


def _task_and_due(turn: Turn, words: str) -> tuple[str, str]:
    match = _BY.fullmatch(words)
    if match and not terms(without_times(match[2], turn.now)) and (due := parse_due(match[2], turn.said_at, turn.zone)):
        return match[1], due
    if not (due := parse_due(time_words(words, turn.now), turn.said_at, turn.zone)):
        return words, ""
    task = " ".join(without_times(words, turn.now).split())
    return re.sub(r"(?i)^(?:之?前)\s*| (?:by|due|before|on)$", "", task).strip(" ,，"), due
