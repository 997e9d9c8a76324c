"""Has a model read a meeting's transcript for its actions and decisions, and checks the answer."""

import asyncio
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from bot.core import Turn
from bot.core.services.people.directory import PeopleDirectory
from bot.features.team.models import Decision, MeetingAction, MeetingNotes, Transcript
from bot.features.team.rules import parse_due
from bot.features.team.service import TeamService, tidy
from bot.infra.i18n import shortened
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import ModelUnavailable, redact
from memory.text.normalization import plain

READ_CHARACTERS = 150_000
MOST_ITEMS = 50
_LISTED = 80
_FEWEST_LINES = 3
_OPENING_CHARACTERS = 300
_LONGEST_NAME = 40
# A speaker's name comes before a colon, or before the time at which they spoke.
_SPEAKER = re.compile(r"^[\W\d]{0,30}([^\W\d][^:：\n\d]{0,40}?)[ \t(\[*]*(?:[:：]|\d\d?:\d\d)", re.MULTILINE)
_MEETING = re.compile(
    r"transcript|minutes|meeting|action items|stand-?up|protok|r[eé]uni|\.vtt|\.srt|[会會][议議]|纪要", re.I
)


class ProposedAction(BaseModel):
    task: str = ""
    owner: str = ""
    due_words: str = ""
    due: str = ""


class ProposedDecision(BaseModel):
    topic: str = ""
    text: str = ""
    why: str = ""


class ProposedNotes(BaseModel):
    is_meeting: bool = True
    asks_more: bool = False
    actions: list[ProposedAction] = []
    decisions: list[ProposedDecision] = []


@dataclass(frozen=True)
class MeetingReading:
    notes: MeetingNotes
    asks_more: bool  # The sender's own words ask for something that the notes do not give.
    over_limit: int
    unread_characters: int


def may_be_transcript(transcript: Transcript) -> bool:
    """This only saves a call. A transcript that it misses reaches the chat model, which can ask for its actions."""
    text = transcript.text[:READ_CHARACTERS]
    if sum(bool(line.strip()) for line in text.splitlines()) < _FEWEST_LINES:
        return False
    speakers = Counter(_SPEAKER.findall(text))
    is_a_dialogue = len(speakers) > 1 and max(speakers.values()) > 1
    return is_a_dialogue or bool(
        _MEETING.search(f"{transcript.title} {transcript.comment} {text[:_OPENING_CHARACTERS]}")
    )


@dataclass
class MeetingReader:
    models: Models
    team: TeamService
    directory: PeopleDirectory

    @property
    def is_available(self) -> bool:
        return self.models.can.reason or self.models.can.use_tools

    async def read(self, turn: Turn, transcript: Transcript, *, was_asked: bool) -> MeetingReading | None:
        """Returns None if it is no meeting, or if no model gave an answer. Call it outside a transaction."""
        text = await asyncio.to_thread(redact, transcript.text[:READ_CHARACTERS], cleared=turn.cleared)
        answer = None
        with suppress(ModelUnavailable):
            answer = await self.models.ask(
                prompt(__package__, "meeting"),
                await self._request(turn, transcript, text, was_asked=was_asked),
                ProposedNotes,
                purpose="meeting",
                person=turn.person.id,
                room=turn.scope.room,
                needs_full_model=True,
            )
        if answer is None or not (answer.is_meeting or was_asked):
            return None
        actions = list(dict.fromkeys(_action(turn, each) for each in answer.actions if plain(each.task)))
        decisions = {
            plain(each.topic): Decision(
                topic=tidy(each.topic), text=tidy(each.text), why=tidy(each.why), state="decided"
            )
            for each in answer.decisions
            if plain(each.topic) and plain(each.text)
        }
        notes = MeetingNotes(actions=actions[:MOST_ITEMS], decisions=[*decisions.values()][:MOST_ITEMS])
        over_limit = len(actions) + len(decisions) - len(notes.actions) - len(notes.decisions)
        return MeetingReading(notes, answer.asks_more, over_limit, len(transcript.text[READ_CHARACTERS:]))

    async def _request(self, turn: Turn, transcript: Transcript, text: str, *, was_asked: bool) -> str:
        """The model is shown only this room's own items, since what it writes is stored here."""
        rooms = [turn.room] if turn.room else []
        commitments = await self.team.commitments(turn, rooms, turn.now) if rooms else []
        tasks = [item for item in commitments if item.details.is_pending][:_LISTED]
        decisions = (await self.team.decisions(turn, rooms))[-_LISTED:] if rooms else []
        turn.work.note_shown(item.fact.id for items in (tasks, decisions) for item in items)
        request = {
            "sender": transcript.sender,
            "sent": f"{transcript.sent_at.astimezone(turn.now.tzinfo):%A %Y-%m-%d}",
            "typed": transcript.is_typed,
            "asked": was_asked,
            "comment": shortened(transcript.comment, 1000),
            "members": [member.name for member in await self.directory.all_members(rooms)][:_LISTED],
            "open_tasks": [f"{item.details.owner_name}: {item.details.task}" for item in tasks],
            "decided_topics": [item.details.topic for item in decisions],
            "title": transcript.title,
            "text": text,
        }
        return json.dumps(request, ensure_ascii=False, indent=1)


def _action(turn: Turn, given: ProposedAction) -> MeetingAction:
    due = parse_due(given.due, turn.said_at, turn.zone) if given.due else None
    unclear = "" if due else shortened(given.due_words or given.due, 60)
    return MeetingAction(
        task=tidy(given.task), owner=shortened(given.owner, _LONGEST_NAME), due=due or "", unclear_due=unclear
    )
