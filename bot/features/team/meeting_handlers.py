"""Answers a meeting's transcript with one proposal, and records it when that is approved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.common.inbound import as_forwarded, own_words
from adapters.events import Message
from bot.core import EventBus, Reply, Room, Turn, log_message, say
from bot.core.events import LetterReceived, MessageLogged
from bot.core.services.facts import FactAnnouncer
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.features.team import meeting_formatting
from bot.features.team.meeting_reading import MeetingReader, MeetingReading, may_be_transcript
from bot.features.team.meetings import MeetingService
from bot.features.team.models import ChangeSource, MeetingNotes, RecordMeeting, Transcript
from memory.memory import Memory

_RECENT_ENTRIES = 30
_SHORTEST_TRANSCRIPT = 200  # This counts bytes, since a Chinese character says more than a letter does.


@dataclass
class MeetingHandlers:
    reader: MeetingReader
    service: MeetingService
    membership: MembershipService
    visibility: VisibilityService
    announcer: FactAnnouncer
    memory: Memory
    events: EventBus

    async def file_received(self, event: LetterReceived) -> bool:
        turn = event.turn
        transcript = Transcript(
            event.text, turn.person.name, turn.said_at, event.derived_from, event.title, turn.own_words
        )
        if (reading := await self._read_unasked(turn, transcript)) is None:
            return False
        say(turn, await self._proposal(turn, transcript, reading, is_new_document=event.is_unannounced))
        event.is_answered = not (reading.asks_more and turn.own_words.strip())
        return True

    async def read_message(self, turn: Turn) -> Turn:
        """Answers a forwarded or pasted transcript. What Kith only overhears is read with the room's talk."""
        event = turn.event
        if not (isinstance(event, Message) and event.addressed) or event.attachments or event.unread:
            return turn
        forwarded = _forwarded_in(turn.text)
        if turn.open_questions and not forwarded:  # It may be the answer, such as to a stand-up.
            return turn
        comment = turn.own_words if forwarded else ""
        transcript = Transcript(forwarded or turn.text, turn.person.name, turn.said_at, [], "", comment, not forwarded)
        if turn.person.left or turn.by_voice or (reading := await self._read_unasked(turn, transcript)) is None:
            return turn
        # A pasted transcript is logged as a forward, or everyone's promises in it would be learned as the sender's.
        entry = await log_message(turn, text=turn.text if forwarded else as_forwarded(turn.text))
        if entry and entry.text:  # It may have been erased while this turn waited to be run again.
            say(turn, await self._proposal(turn, replace(transcript, derived_from=[entry.id]), reading))
        if reading.asks_more and turn.own_words.strip():
            await turn.work.commit(turn.work.flush)
        else:
            await turn.work.commit_and_finish(lambda: self.events.publish(MessageLogged(turn)))
        return turn

    async def find(self, turn: Turn, title: str) -> Transcript | None:
        """Returns the one document with this title. With none, it is the quoted or else the latest text here."""
        if title:
            scope = await self.visibility.scope(turn)
            documents, entries = list(filter(None, [(await self.memory.documents.look_up(scope, title)).only])), []
        elif _is_long(quoted := "\n".join(turn.outside_texts)):
            return Transcript(quoted, "", turn.said_at, [*turn.quoted_entries, *turn.derived_from])
        else:
            scope, documents = turn.scope, [*await self.memory.documents.list(turn.scope)]
            recent = await self.memory.log.window(scope, turn.conversation, _RECENT_ENTRIES)
            entries = [entry for entry in recent if entry.role in ("person", "bot") and _is_long(entry.text)]
        saved = max(documents, key=lambda each: each.changed_at, default=None)
        if entries and not (saved and saved.changed_at >= entries[-1].at):
            return Transcript(entries[-1].text, entries[-1].speaker, entries[-1].at, [entries[-1].id])
        if saved is None:
            return None
        text = "".join(part.text for part in await self.memory.documents.parts(scope, saved.id))
        return Transcript(text, "", saved.changed_at, [saved.id], saved.title)

    async def asked_for(self, turn: Turn, transcript: Transcript) -> Reply | None:
        """Returns None if no model gave an answer."""
        reading = await self.reader.read(turn, transcript, was_asked=True)
        return await self._proposal(turn, transcript, reading) if reading else None

    async def approve(self, turn: Turn, button: RecordMeeting) -> None:
        room = next((each for each in await self.membership.rooms_here(turn) if each.id == button.room), None)
        if room is None and button.room:
            return say(turn, turn.t("shared.left_room"))
        return await self.record(turn, room, button.notes, button.sources)

    async def record(
        self, turn: Turn, room: Room | None, notes: MeetingNotes, sources: Sequence[str] = (), typed: str = ""
    ) -> None:
        """Records the notes and finishes the turn. They come from the `sources`, or else from the `typed` command."""
        assignments = await self.service.assign(turn, room, notes.actions)

        async def write() -> None:
            if await self.memory.log.any_erased(turn.scope, sources):
                return say(turn, turn.t("team.changed_since"))
            source = await log_message(turn, "command", typed) if typed else None
            result = await self.service.record(
                ChangeSource(turn, source, derived_from=sources), room, assignments, notes
            )
            reply = meeting_formatting.recorded(turn, result, () if room else notes.decisions, in_full=bool(typed))
            say(turn, replace(reply, derived_from=[*sources, *reply.derived_from]))
            return await self.announcer.offer(
                turn, [offer for each in result.decisions for offer in each.current.offers]
            )

        await turn.work.commit_and_finish(write)

    async def _read_unasked(self, turn: Turn, transcript: Transcript) -> MeetingReading | None:
        """Returns None unless it is a meeting that has something to record."""
        if not (self.reader.is_available and may_be_transcript(transcript)):
            return None
        reading = await self.reader.read(turn, transcript, was_asked=False)
        return reading if reading and (reading.notes.actions or reading.notes.decisions) else None

    async def _proposal(
        self, turn: Turn, transcript: Transcript, reading: MeetingReading, *, is_new_document: bool = False
    ) -> Reply:
        assignments = await self.service.assign(turn, turn.room, reading.notes.actions)
        rooms = await self.membership.rooms_here(turn)
        return meeting_formatting.proposal(
            turn, transcript, reading, assignments, rooms, is_new_document=is_new_document
        )


def _forwarded_in(text: str) -> str:
    return text[len(own_words(text)) :].replace(as_forwarded(""), "").strip()


def _is_long(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _SHORTEST_TRANSCRIPT
