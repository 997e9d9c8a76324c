"""Changing what Kith holds about a person, and who may see it."""

from dataclasses import dataclass
from functools import partial

from bot.core import Choice, Dismiss, EventBus, Question, Reply, Turn, UserContext, note_change, say, say_not_found
from bot.core.events import UndoRequested
from bot.core.services.data_changes.models import EraseRepeats
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.facts import FactAnnouncer, ResolveConflict, ask_about_conflict
from bot.core.services.people.membership import MembershipService
from bot.core.turn_log import log_request
from bot.features.memory.models import ShareFact
from bot.infra.i18n import echoed, paragraphs, shortened
from memory import Change, Fact, NotFound, SecretRefused
from memory.facts.undoing import UndoLimit
from memory.memory import Memory
from memory.text.normalization import without_full_stop

_ROOM_BUTTONS = 4


@dataclass
class MemoryService:
    memory: Memory
    announcer: FactAnnouncer
    membership: MembershipService
    data_changes: DataChangeService
    events: EventBus

    async def remember(self, turn: Turn, text: str) -> None:
        """It may call a model, so call it outside a transaction."""
        try:
            entry = await log_request(turn, text)
            changes = await self.memory.remember(turn.scope, text, entry, self.announcer.on_change(turn))
        except SecretRefused:
            return say(turn, turn.t("memory.secret"))
        if not changes:
            say(turn, Reply(turn.t("memory.confirmed", new=echoed(text)), turn.derived_from))
        elif turn.redirected_from and changes[0].new:
            await self.offer_sharing(turn, changes[0].new)
        return None

    async def correct(self, turn: Turn, fact: str, text: str, *, keep_sharing: bool = False) -> None:
        """The rooms that saw the fact get its new wording, or else lose it. Raises `NotFound`.

        Call it outside a transaction.
        """
        old = await self.memory.facts.own(turn.scope, fact)
        announce = self.announcer.on_change(turn)

        async def on_change(change: Change) -> None:
            await announce(change)
            if change.new and change.new.version != old.version and (rooms := await self.rooms_of(turn, old.id)):
                await self._withdraw(turn, old.id, rooms)
                for room in old.rooms if keep_sharing else ():
                    await self.memory.facts.share(turn.scope, change.new.id, room)

        try:
            source = await log_request(turn, text)
            await self.memory.edit(turn.scope, fact, text, source, on_change)
        except SecretRefused:
            say(turn, turn.t("memory.secret"))

    async def resolve_conflict(self, turn: Turn, answer: ResolveConflict) -> None:
        try:
            await self.memory.facts.answer(turn.scope, answer.question, answer.choice, self.announcer.on_change(turn))
        except NotFound:
            say(turn, turn.t("memory.settled"))

    async def undo(self, turn: Turn) -> None:
        """It never reaches past a change of another kind, to take back an older fact in its place."""
        last = turn.person.last_change
        since = UndoLimit(last.order, last.asked_at, last.request) if last else None
        publish = partial(self.announcer.publish, turn.origin)
        change = await self.memory.facts.undo(turn.origin.scope, publish, since=since)
        if change is None and last:
            is_answered = await self.events.publish(UndoRequested(turn, last))
            return None if is_answered else say(turn, turn.t("memory.cannot_undo"))
        if change is None:
            return say_not_found(turn, turn.t("memory.nothing_to_undo"))
        went = turn.t("memory.undone", text=change.old.text) if change.old else None
        back = change.new if change.new and change.new.status != "disputed" else None
        say(
            turn,
            Reply(
                paragraphs(went, turn.t("memory.holds_again", text=back.text) if back else None),
                [fact.id for fact in (change.old, change.new) if fact],
            ),
        )
        for question in await self.memory.facts.questions(turn.scope) if change.new and not back else ():
            if change.new and change.new.version in (question.old.version, question.new.version):
                ask_about_conflict(turn, question)
        return None

    async def pin(self, turn: Turn, id: str, pinned: bool) -> None:
        fact = await self.memory.facts.pin(turn.scope, id, pinned)
        note_change(turn)
        say(turn, Reply(turn.t("memory.pinned" if pinned else "memory.unpinned", text=fact.text), [fact.id]))

    async def offer_sharing(self, turn: Turn, fact: Fact) -> None:
        """Words find a fact only roughly, so the person sees which one before any room does."""
        rooms = [turn.origin.room] if turn.origin.room else await self.membership.confirmed_rooms(turn)
        choices = [
            Choice(
                turn.t("memory.share_with", room=shortened(room.title, 30)),
                ShareFact(fact=fact.id, version=fact.version, room=room.id),
            )
            for room in rooms[:_ROOM_BUTTONS]
        ]
        if choices:
            cancel = Choice(turn.t("turn.cancel"), Dismiss())
            others = turn.t("memory.other_rooms", count=len(rooms) - len(choices)) if rooms[_ROOM_BUTTONS:] else None
            question = paragraphs(turn.t("memory.confirm_share", text=fact.text), others)
            say(
                turn,
                Question(
                    question,
                    [fact.id],
                    choices=[*choices, cancel],
                    searchable=True,
                    yes_or_no=len(choices) == 1,
                    subject=fact.id,
                ),
            )
        else:
            say(turn, turn.t("memory.no_rooms"))

    async def share(self, turn: Turn, shared: ShareFact) -> None:
        try:
            if (await self.memory.facts.get(turn.scope, shared.fact)).version != shared.version:
                raise NotFound
            fact = await self.memory.facts.share(turn.scope, shared.fact, shared.room)
        except NotFound:
            return say(turn, turn.t("memory.changed_since"))
        note_change(turn)
        return say(turn, Reply(turn.t("memory.shared", text=without_full_stop(fact.text)), [fact.id]))

    async def unshare(self, turn: Turn, fact: Fact, room: str | None) -> None:
        """Take a fact back from one room, or else from all."""
        note_change(turn)
        say(turn, Reply(turn.t("memory.unshared", text=fact.text), [fact.id]))
        if rooms := [each for each in await self.rooms_of(turn, fact.id) if room in (None, each)]:
            await self._withdraw(turn, fact.id, rooms)

    async def rooms_of(self, user: UserContext, fact: str) -> list[str]:
        """Those that see any version of one of the person's facts."""
        versions = await self.memory.facts.history(user.scope, fact)
        return list(
            dict.fromkeys(room for version in versions if version.person == user.person.id for room in version.rooms)
        )

    async def _withdraw(self, turn: Turn, fact: str, rooms: list[str]) -> None:
        for room in rooms:
            await self.memory.facts.unshare(turn.scope, fact, room)
        await self.data_changes.submit_for(
            turn, EraseRepeats(person=turn.person.id, fact=fact), people=[turn.person], rooms=rooms
        )
