"""Finds the admins' documents and accepted answers that are close to a message."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from adapters.common.markdown import plain
from bot.core import PersonRepository, Room, Turn
from bot.core.services.origins import MessageLinks
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import Visibility, VisibilityService
from bot.features.answers.models import AnswerSource, Exchange, RoomAnswer
from bot.features.answers.repository import RoomAnswerRepository
from bot.infra.i18n import shortened
from memory import Entry, Item, Scope
from memory.documents import Saved
from memory.memory import Memory
from memory.search.closest import CloseMatch

# Below this, no model is asked. `benchmarks/unasked_answers.py --thresholds` measures what it saves and loses.
# It is the same for every message, since half of all requests for help do not look like questions.
_CLOSE = 0.4
MOST_SOURCES = 5
_PASSAGES_AROUND = 1
_SEARCHED, _MOST_LATER = 30, 3
LONGEST_ANSWER = 3000


@dataclass(frozen=True)
class ApprovedSources:
    """All that Kith may answer from in one room at one moment."""

    visible: Visibility
    documents: dict[str, Saved]
    answers: list[RoomAnswer]


@dataclass
class SourceFinder:
    answers: RoomAnswerRepository
    visibility: VisibilityService
    membership: MembershipService
    people: PersonRepository
    links: MessageLinks
    memory: Memory

    async def approved(self, turn: Turn, room: Room) -> ApprovedSources:
        """It is worked out each time, so that no old version and no former admin's word stays in use."""
        visible = await self.visibility.of(turn)
        documents = [saved for saved in await self.memory.documents.list(visible.scope) if saved.digest]
        answers = await self.answers.in_states([each.id for each in visible.rooms], "accepted")
        ids = {id for saved in documents for id in _authors(saved)} | {id for one in answers for id in one.accepted_by}
        admins = await self.admins_among(ids, room)
        return ApprovedSources(
            visible,
            {saved.id: saved for saved in documents if _authors(saved) <= admins},
            [answer for answer in answers if admins.intersection(answer.accepted_by)],
        )

    async def admins_among(self, ids: set[str], room: Room) -> set[str]:
        return {id for id in ids if await self._is_admin(id, room)}

    async def _is_admin(self, id: str, room: Room) -> bool:
        person = await self.people.get(id)
        return person is not None and not person.removed and await self.membership.is_admin(person, room)

    async def nearest(self, approved: ApprovedSources, text: str) -> list[CloseMatch]:
        entries = {id for answer in approved.answers for id in answer.all_entries}
        if not (entries or approved.documents):
            return []
        scope, limit = approved.visible.scope, 2 * MOST_SOURCES
        return await self.memory.closest(scope, text, documents=approved.documents, entries=entries, limit=limit)

    async def matches(self, approved: ApprovedSources, text: str) -> list[CloseMatch]:
        """Returns the nearest sources if even one is close enough to be worth a model call."""
        found = await self.nearest(approved, text)
        return found if found and found[0].closeness >= _CLOSE else []

    async def read(self, turn: Turn, approved: ApprovedSources, matches: Sequence[CloseMatch]) -> list[AnswerSource]:
        sources: dict[str, AnswerSource] = {}
        for match in matches:
            if len(sources) < MOST_SOURCES and (source := await self._read(turn, approved, match)):
                sources.setdefault(source.key, source)
        return list(sources.values())

    async def said_later(self, turn: Turn, approved: ApprovedSources, question: Entry, since: datetime) -> list[Item]:
        """Returns what admins have said on the matter after a source was saved, since that may overrule it."""
        assert turn.room
        found = await self.memory.recall(approved.visible.scope, question.text, "fast", _SEARCHED, zone=turn.zone)
        later = [item for item in found if item.kind in ("fact", "message") and item.at > since and item.relevant]
        used = {question.id, *(id for answer in approved.answers for id in answer.all_entries)}
        later = [item for item in later if item.status == "current" and item.id not in used]
        admins = await self.admins_among({item.person for item in later if item.person}, turn.room)
        return [item for item in later if item.person in admins][:_MOST_LATER]

    async def link(self, approved: ApprovedSources, source: AnswerSource) -> str | None:
        if source.address or source.message is None:
            return source.address
        return (await self.links.to(approved.visible.rooms, [source.message])).get(source.message)

    async def exchanges(self, scope: Scope, answers: Sequence[RoomAnswer]) -> list[Exchange]:
        """Leaves out an answer of which the scope hides a line, or whose line has just been edited.

        An answer outlives its question, since a member must not be able to remove what an admin has accepted.
        """
        found = await self.memory.log.get(scope, [id for answer in answers for id in answer.all_entries])
        entries = {entry.id: entry for entry in found if not entry.superseded}
        return [
            Exchange(answer, entries.get(answer.question or ""), [entries[id] for id in answer.entries])
            for answer in answers
            if entries.keys() >= set(answer.derived_from)
        ]

    async def _read(self, turn: Turn, approved: ApprovedSources, match: CloseMatch) -> AnswerSource | None:
        scope = approved.visible.scope
        if match.document:
            saved = approved.documents[match.document]
            part = await self.memory.documents.around(scope, match.id, _PASSAGES_AROUND)
            if part is None or part.text.strip() in part.place:  # A heading alone answers nothing.
                return None
            name = ", ".join(filter(None, [shortened(saved.title, 70), shortened(part.place, 90)]))
            address = saved.origin if saved.origin.startswith(("http://", "https://")) else None
            message = (saved.room, saved.sources[-1]) if saved.room and saved.sources else None
            return AnswerSource(name, part.text.strip(), saved.changed_at, [saved.id, match.id], address, message)
        answers = [answer for answer in approved.answers if match.id in answer.all_entries]
        for each in await self.exchanges(scope, answers[-1:]):
            record, first = each.record, each.lines[0]
            asked = shortened(each.question.text, 600) if each.question else ""
            name, text = plain(turn.t("answers.answer_by", name=first.speaker)), each.text[:LONGEST_ANSWER]
            at, message = record.changed_at or record.at, (record.room, first.message_id)
            return AnswerSource(name, text, at, each.derived_from, None, message, record.id, asked)
        return None


def _authors(saved: Saved) -> set[str]:
    """A page's text comes from its address, whoever had it fetched again."""
    return {saved.person, *filter(None, [None if saved.origin else saved.revised_by])}
