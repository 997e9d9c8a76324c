"""Answers a message from an approved source, with one model call or none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from adapters.channel import StartsThreads
from adapters.common.inbound import own_words
from adapters.events import Message, Place
from bot.core import EventBus, Room, Scheduler, Turn, log_message, say
from bot.core.events import KithMentioned, MessageLogged
from bot.core.replies import Delivery
from bot.core.services.people.platform_cache import PlatformOutage
from bot.core.turn_factory import TurnFactory
from bot.core.turn_log import addressing_of
from bot.features.answers import formatting, signals
from bot.features.answers.checking import is_supported
from bot.features.answers.models import ATTEMPT, AnswerAttempt, AnswerSource, ConsiderMessages, wording_of
from bot.features.answers.repository import AnswerAttemptRepository
from bot.features.answers.sources import ApprovedSources, SourceFinder
from bot.features.answers.tracking import QuestionTracker
from bot.infra.i18n import shortened
from bot.infra.jobs import Queue, pools
from bot.infra.jobs.inbox import Arrival, turn_lane
from bot.infra.jobs.outbox import Channels
from bot.infra.models import Models
from bot.infra.models.reader.formatting import as_sections, quoted
from bot.infra.owned import fingerprint
from bot.infra.prompts import prompt
from memory import Entry, Item, ModelUnavailable
from memory.memory import Memory
from memory.text.terms import terms

_STALE_AFTER = timedelta(minutes=5)
_LIMIT_PERIOD = timedelta(minutes=10)
_MOST_REPLIES, _MOST_ATTEMPTS = 5, 15  # These are one person's limits in a room, for that period.
_BEING_HELPED_FOR = timedelta(minutes=3)
_WINDOW, _LINES_SHOWN, _LATER_LINES = 50, 6, 200
_LONGEST_QUESTION = 2000


class SourceChoice(BaseModel):
    source: int = 0
    quote: str = ""
    reply: str = ""
    needs_earlier_talk: bool = False


@dataclass
class ReplyHandlers:
    sources: SourceFinder
    attempts: AnswerAttemptRepository
    tracker: QuestionTracker
    scheduler: Scheduler
    queue: Queue
    channels: Channels
    turns: TurnFactory
    events: EventBus
    models: Models
    memory: Memory

    async def consider_soon(self, turn: Turn, entries: Sequence[Entry]) -> None:
        """Each speaker has a lane, so the room waits for nobody, and nobody's replies overtake their limit."""
        whose = entries[0].person if len(entries) == 1 else entries[0].id
        job, pool = ConsiderMessages(entries=[entry.id for entry in entries]), pools.turns(turn.to.platform)
        # With no model, the messages must be taken in order, since a reply is matched to its question.
        lane = f"answers:{turn.scope.room}:{whose if self.models.can.reason else ''}"
        await self.scheduler.enqueue(turn.address, lane, job, pool=pool, key=fingerprint(job.entries))

    async def consider(self, turn: Turn, room: Room, entries: Sequence[Entry]) -> None:
        """Answers one overheard message. Of several, it gives each that is close to a source a job of its own."""
        window = await self.memory.log.window(turn.scope, turn.conversation, _WINDOW)
        speakers = {entry.speaker for entry in window}
        messages = [
            entry
            for entry in entries
            if _is_answerable(turn, entry) and not signals.is_for_someone(entry, speakers - {entry.speaker})
        ]
        if not messages:
            return
        with suppress(ModelUnavailable, PlatformOutage):  # By the time that either is back, the question is old.
            approved = await self.sources.approved(turn, room)
            if len(entries) == 1:
                await self._answer(turn, room, approved, messages[0], window)
                return
            for entry in messages:
                if await self.sources.matches(approved, entry.text):
                    asker = await self.sources.people.get(entry.person)
                    await self.consider_soon(turn.for_person(asker or turn.person), [entry])

    async def answer_mention(self, mention: KithMentioned) -> None:
        turn, room = mention.turn, mention.turn.room
        is_plain = isinstance(turn.event, Message) and not (turn.event.reply_to or turn.attachments)
        if not (room and room.answers_unasked and is_plain and self.models.can.reason):
            return
        with suppress(ModelUnavailable, PlatformOutage):  # The agent tells the person what is wrong.
            approved, question = await self.sources.approved(turn, room), await log_message(turn)
            if question and 0 < len(question.text) <= _LONGEST_QUESTION:
                window = await self.memory.log.window(turn.scope, turn.conversation, _WINDOW)
                await self._answer(turn, room, approved, question, window)

    async def _answer(
        self, turn: Turn, room: Room, approved: ApprovedSources, question: Entry, window: Sequence[Entry]
    ) -> None:
        if not (matches := await self.sources.matches(approved, question.text)):
            return
        attempt = AnswerAttempt(
            id=fingerprint("attempt", question.id),
            person=question.person,
            room=room.id,
            at=turn.now,
            question=question.id,
            wording=wording_of(question),
            is_unasked=not question.addressed,
            derived_from=[question.id],
        )
        if not await self._may_try(attempt) or (attempt.is_unasked and await self._is_taken(turn, question, window)):
            return
        sources = await self.sources.read(turn, approved, matches)
        if chosen := await self._choose(turn, attempt, question, approved, sources, window):
            # The model has taken a while, in which anything may have changed.
            turn = await self.turns.refreshed(turn)
            approved = await self.sources.approved(turn, room)
            still = await self.sources.read(turn, approved, await self.sources.nearest(approved, question.text))
            source = next((each for each in still if each.key == chosen.source), None)
            if source and (question.addressed or await self._is_still_open(turn, approved, question, window, source)):
                link = await self.sources.link(approved, source)
                await turn.work.commit_and_finish(partial(self._reply, turn, question, chosen, source, link))
                return
        await turn.work.commit(partial(self.attempts.save, attempt))

    async def _may_try(self, attempt: AnswerAttempt) -> bool:
        earlier = await self.attempts.made_for(attempt.person, attempt.room, attempt.at - _LIMIT_PERIOD)
        unasked = [each for each in earlier if each.is_unasked]
        replies = [each.wording for each in unasked if each.has_replied]
        is_too_much = len(unasked) >= _MOST_ATTEMPTS or len(replies) >= _MOST_REPLIES or attempt.wording in replies
        return all(each.id != attempt.id for each in earlier) and not (attempt.is_unasked and is_too_much)

    async def _choose(
        self,
        turn: Turn,
        attempt: AnswerAttempt,
        question: Entry,
        approved: ApprovedSources,
        sources: list[AnswerSource],
        window: Sequence[Entry],
    ) -> AnswerAttempt | None:
        """Returns the attempt with its source and text: those of the same question before, or else the model's."""
        precedents = await self.attempts.precedents(attempt.room, [each.key for each in sources], attempt.wording)
        wrong = [each for each in precedents if each.withdrawn_at and not each.is_upheld]
        barred = {each.source for each in wrong if each.wording == attempt.wording}
        if not (sources := [source for source in sources if source.key not in barred]):
            return None
        news = await self.sources.said_later(turn, approved, question, min(source.at for source in sources))
        for each in () if _is_in_a_conversation(question, window) else precedents:
            is_same = each.wording == attempt.wording and each.is_reusable and each.source not in barred
            newer = [*(source.at for source in sources if source.key != each.source), *(item.at for item in news)]
            if is_same and all(at <= each.at for at in newer):
                return attempt.model_copy(update=each.model_dump(include={"source", "text", "is_reusable"}))
        asked = {one.id: one.text for one in await self.memory.log.get(turn.scope, [each.question for each in wrong])}
        wrong_for = [(each.source, asked[each.question]) for each in wrong if each.question in asked]
        before, since = _talk_around(question, window)
        around: list[Entry | Item] = [*before, *since, *news]
        turn.work.note_shown(each.id for each in around)
        choice = await self.models.ask(
            prompt(__package__, "reply"),
            _request(question, sources, wrong_for, news, before, since),
            SourceChoice,
            purpose="faq",
            person=question.person if question.addressed else "",
            room=attempt.room,
        )
        source = sources[choice.source - 1] if choice and 0 < choice.source <= len(sources) else None
        if not (choice and source and is_supported(choice.reply, choice.quote, source.text)):
            return None
        # A reply that has taken words from the talk must not outlive that talk in copies.
        talk = {term for each in around for term in terms(each.text)}
        borrows = talk.difference(terms(f"{source.text} {question.text}")).intersection(terms(choice.reply))
        found = {
            "source": source.key,
            "text": choice.reply,
            "is_reusable": not (choice.needs_earlier_talk or borrows or news),
        }
        return attempt.model_copy(update=found)

    async def _is_taken(self, turn: Turn, question: Entry, window: Sequence[Entry]) -> bool:
        """Whether a person has responded to the question, or has just been speaking to its asker."""
        just_before = [entry for entry in window if timedelta() <= question.at - entry.at <= _BEING_HELPED_FOR]
        talk = [entry for entry in (*just_before, *await self._later(turn, question)) if entry.role == "person"]
        return any(signals.responds_to(entry, question) for entry in talk)

    async def _is_still_open(
        self, turn: Turn, approved: ApprovedSources, question: Entry, seen: Sequence[Entry], source: AnswerSource
    ) -> bool:
        """A line that the model has not seen is taken for an answer if the same source is the nearest to it."""
        current = await self.memory.log.get(turn.scope, [question.id])
        is_wanted = turn.room and turn.room.answers_unasked and current and _is_answerable(turn, current[0])
        if not is_wanted or await self._is_taken(turn, question, seen):
            return False
        for entry in await self._later(turn, question):
            if entry.person != question.person and entry not in seen and not signals.looks_like_a_question(entry.text):
                nearest = (await self.sources.matches(approved, entry.text))[:1]
                if any(match.id in source.derived_from for match in nearest):
                    return False
        return True

    async def _later(self, turn: Turn, question: Entry) -> list[Entry]:
        """Returns what has been said since the question, with the messages that still wait to be logged."""
        assert isinstance(turn.to, Place)
        later = await self.memory.log.overheard_since(turn.scope, question.at, _LATER_LINES)
        own = {account.key for account in turn.person.accounts}
        for lane in {turn_lane(turn.to), turn_lane(self._place_of_reply(turn.to, question))}:
            head = await self.queue.head(lane)
            for job in [head, *await self.queue.behind(head, _LATER_LINES)] if head else ():
                event = Arrival.model_validate(job.payload).event
                if isinstance(event, Message) and not event.addressed and event.sender.key not in own:
                    said = {"text": event.text, "conversation": event.place.conversation, "person": event.sender.key}
                    later.append(question.model_copy(update=said | {"details": addressing_of(event)}))
        return later

    async def _reply(
        self, turn: Turn, question: Entry, attempt: AnswerAttempt, source: AnswerSource, link: str | None
    ) -> None:
        assert isinstance(turn.to, Place)
        given = {"has_replied": True, "source_name": source.name, "accepted_answer": source.accepted_answer}
        given["source_room"] = source.message[0] if source.message else None
        # The reply stays in the room when its question is edited or deleted, so it must stay known for a thumbs-down.
        turn.work.note_shown([question.id])
        attempt = attempt.model_copy(update=given | {"derived_from": source.derived_from, "shown": turn.work.shown})
        await self.attempts.save(attempt)
        await self.tracker.note_question(turn, question)
        if question.addressed:
            await self.events.publish(MessageLogged(turn, answered=turn.text))
        else:
            turn = replace(turn, to=self._place_of_reply(turn.to, question))
        say(turn, formatting.reply(turn, attempt, link), Delivery(reply_to=question.message_id))

    def _place_of_reply(self, place: Place, question: Entry) -> Place:
        channel = self.channels[place.platform]
        return channel.thread_under(place, question.message_id) if isinstance(channel, StartsThreads) else place


def _is_answerable(turn: Turn, entry: Entry) -> bool:
    is_own = own_words(entry.text) == entry.text.rstrip() and len(entry.text) <= _LONGEST_QUESTION
    return is_own and not entry.superseded and turn.now - entry.at < _STALE_AFTER


def _talk_around(question: Entry, window: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Returns the lines before and after the question that the model is shown."""
    ids = [entry.id for entry in window]
    at = ids.index(question.id) if question.id in ids else 0
    recent = [entry for entry in window[:at] if question.at - entry.at < _STALE_AFTER]
    own = [entry for entry in recent if entry.person == question.person][-2:]
    return [entry for entry in recent if entry in own or entry in recent[-3:]], [*window[at + 1 :][:_LINES_SHOWN]]


def _is_in_a_conversation(question: Entry, window: Sequence[Entry]) -> bool:
    """Whether Kith has just spoken to the asker or someone has spoken since, which only the model can weigh."""
    before, since = _talk_around(question, window)
    to_asker = [each for each in before if each.person == question.person and each.role in ("assistant", "notice")]
    return any(each.role == "person" for each in since) or any(ATTEMPT not in each.details for each in to_asker)


def _request(
    question: Entry,
    sources: Sequence[AnswerSource],
    wrong_for: Sequence[tuple[str, str]],
    news: Sequence[Item],
    before: Sequence[Entry],
    since: Sequence[Entry],
) -> str:
    def source_line(number: int, source: AnswerSource) -> str:
        asked = f" Given as the answer to {quoted(source.question)}." if source.question else ""
        wrong = [quoted(shortened(text, 300)) for key, text in wrong_for if key == source.key][:_LINES_SHOWN]
        marks = f" Marked as wrong for: {', '.join(wrong)}" if wrong else ""
        return f"{number}. ({source.at:%Y-%m-%d}){asked} Text: {quoted(source.text)}{marks}"

    def line(entry: Entry) -> str:
        who = "The asker" if entry.speaker and entry.person == question.person else "Someone else"
        return f"{who if entry.speaker else 'The assistant'}: {quoted(shortened(entry.text, 300))}"

    return as_sections(
        {
            "TODAY": [f"{question.at.astimezone(ZoneInfo(question.zone)):%A %Y-%m-%d}"] if news else [],
            "SOURCES": [source_line(number, source) for number, source in enumerate(sources, 1)],
            "SAID LATER BY AN ADMIN": [f"({item.at:%Y-%m-%d}) {quoted(shortened(item.text, 300))}" for item in news],
            "TALK BEFORE": list(map(line, before)),
            f"MESSAGE, to {'the assistant' if question.addressed else 'the room'}": [quoted(question.text)],
            "TALK SINCE": list(map(line, since)),
        }
    )
