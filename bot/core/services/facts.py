"""Tells people, the journal and the other features when a fact changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.context import UserContext
from bot.core.event_bus import EventBus
from bot.core.events import FactChanged
from bot.core.identity.models import Room
from bot.core.identity.repository import PersonRepository, RoomRepository
from bot.core.payloads import Dismiss, Payload, StoredPayload
from bot.core.replies import Choice, Question, Reply
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.shared.facts import SharedFacts, with_sources_of
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import ChangeAction, Denial, PassOnChange, ProposedChange
from bot.core.speaking import say
from bot.core.turn import Turn
from bot.infra.i18n import echoed, shortened
from memory import Change, ConflictChoice, Fact, Replacement
from memory.memory import Memory
from memory.text.normalization import without_full_stop
from memory.types import ConflictQuestion, OnChange


class ResolveConflict(Payload):
    stored_as = "memory.answer"

    question: str
    choice: ConflictChoice


class ReplaceFact(Payload, Replacement):
    """Makes a change in a room, once it has been passed on to that room or approved there."""

    stored_as = "memory.replace"


@dataclass
class FactAnnouncer:
    """Call its methods in the transaction that makes the change."""

    people: PersonRepository
    rooms: RoomRepository
    visibility: VisibilityService
    membership: MembershipService
    shared: SharedFacts
    memory: Memory
    events: EventBus

    def on_change(self, turn: Turn, *, asked: bool = True) -> OnChange:
        """A callback for the memory library, which calls it in the transaction that makes each change.

        Unless the person `asked` for the change, only what they might want to correct is mentioned.
        A change that Kith only overheard is never mentioned in the room.
        """

        async def announce(change: Change) -> None:
            person = turn.person if change.person == turn.person.id else await self.people.get(change.person)
            if person is None:
                return
            owner_turn = replace(turn, work=await turn.work.for_open_transaction()).for_person(person)
            in_this_room = change.room is not None and change.room == turn.scope.room
            is_silent = in_this_room and change.overheard
            if turn.cause == "talk":
                owner_turn = await self._for_learned(owner_turn, change)
            audience = owner_turn if in_this_room and not is_silent else owner_turn.in_private_chat()
            if change.offers and change.new and change.old and not change.question:
                # The offer follows, and the other room's version is not quoted.
                if asked:
                    noted = owner_turn.t("memory.refined", new=echoed(without_full_stop(change.new.text)))
                    say(owner_turn, Reply(noted, [change.new.id], searchable=True))
            elif change.question or asked or (change.kind in ("replaced", "retracted") and not is_silent):
                say(audience, change_reply(audience, change))
            if change.question:
                await self._ask_the_other_side(owner_turn, change.question)
            await self._follow_up(owner_turn, change)

        return announce

    async def publish(self, turn: Turn, change: Change) -> None:
        """Does all but confirm the change, which the caller does."""
        await self._follow_up(replace(turn, work=await turn.work.for_open_transaction()), change)

    async def record(self, turn: Turn, change: Change, action: ChangeAction | None = None) -> None:
        """Tells only the journal and the other features."""
        turn = replace(turn, work=await turn.work.for_open_transaction())
        if turn.cause == "talk":
            turn = await self._for_learned(turn, change)
        await self.shared.record(turn, change, action)
        await self.tell_features(turn, change)

    async def tell_features(self, turn: Turn, change: Change) -> None:
        await self.events.publish(FactChanged(turn, change))
        await turn.work.flush()

    async def offer(self, turn: Turn, offers: Sequence[Replacement], *, overheard: bool = False) -> None:
        """Offers to tell each of the person's rooms that keeps its version. A room is named only where it is read."""
        for offer in offers:
            room = await self.rooms.get(offer.room)
            if room and await self.membership.includes(room, turn.person):
                is_here = turn.room and not overheard and await self.visibility.may_use(turn.room, room)
                audience = turn if is_here else turn.in_private_chat()
                say(audience, _offer_to_tell(audience, room, offer, *await self.memory.room_facts.sides(offer)))

    async def check(self, turn: Turn, replacement: Replacement) -> Denial | None:
        """Returns None if the person may make the change. If it needs approval, that is asked for."""
        old, new = await self.memory.room_facts.sides(replacement)
        thing = with_sources_of(await self.shared.thing(old, replacement.room), *filter(None, [new]))
        proposal = ProposedChange(
            "change" if new else "remove", ReplaceFact(**dict(replacement)), new.text if new else ""
        )
        return await self.shared.check(turn, thing, proposal)

    async def _for_learned(self, turn: Turn, change: Change) -> Turn:
        """Words that end a fact are a step of their speaker's. A fact that is merely added is in no step's way."""
        ended = change.old if change.kind in ("replaced", "retracted") else None
        if ended and await self.memory.facts.order_of(turn.person.id, change):
            return replace(turn, cause="request", own_step=f"{turn.work.id}:{ended.version}")
        return replace(turn, cause="background")

    async def _ask_the_other_side(self, turn: Turn, question: ConflictQuestion) -> None:
        """Where two people disagree in a room, the one who did not just speak is asked in private."""
        room = await self.rooms.get(question.room) if question.room else None
        for id in {question.old.person, question.new.person} - {turn.person.id}:
            other = await self.people.get(id)
            may_settle = bool(question.old.text) and question.may_be_settled_by(id)
            if room and other and may_settle and await self.membership.includes(room, other):
                to_other = turn.privately_to(other)
                say(to_other, conflict_question(to_other, question))

    async def _follow_up(self, turn: Turn, change: Change) -> None:
        await self.shared.record(turn, change)
        for request in change.requests:
            if (denial := await self.check(turn, request)) and not change.overheard:
                audience = turn if turn.scope.room == request.room else turn.in_private_chat()
                say(audience, denied(audience, denial))
        await self.offer(turn, change.offers, overheard=change.overheard)
        await self.tell_features(turn, change)


def words_of(user: UserContext, fact: Fact) -> str:
    """The memory library leaves out the words of a version that this place may not be shown."""
    return fact.text or user.t("memory.hidden_version")


def speaker_of(user: UserContext, fact: Fact, *, starts_sentence: bool = False) -> str:
    if _is_readers(user, fact):
        return user.t("memory.you_at_start" if starts_sentence else "memory.you")
    return shortened(fact.speaker, 30)


def _is_readers(user: UserContext, fact: Fact) -> bool:
    """In a room everyone reads the message, so nobody is "you"."""
    return user.room is None and fact.person == user.person.id


def change_reply(user: UserContext, change: Change) -> Reply:
    if change.question:
        return conflict_question(user, change.question)
    facts = [fact for fact in (change.old, change.new) if fact]
    old, new = (echoed(without_full_stop(words_of(user, fact))) for fact in (facts[0], facts[-1]))
    is_claim = user.scope.room in facts[-1].claimed_in
    key = "claimed" if is_claim and change.kind == "added" else change.kind
    text = user.t(f"memory.{key}", old=old, new=new, name=user.person.name)
    # A search that found the confirmation of a member's claim would show it as Kith's own word.
    undoable = change.kind in ("replaced", "retracted")
    return Reply(text, [fact.id for fact in facts], searchable=not is_claim, undoable=undoable)


def conflict_question(user: UserContext, conflict: ConflictQuestion) -> Reply:
    """Someone who may not settle the conflict is told who has been asked."""
    old, new = conflict.old, conflict.new
    texts = {"old": words_of(user, old), "new": words_of(user, new)}
    labels = {answer: user.t(f"memory.keep_{answer}") for answer in ("new", "old", "both")}
    text = user.t("memory.questioned", **texts)
    if old.person != new.person and old.text:
        names = {"first": speaker_of(user, old, starts_sentence=True), "second": speaker_of(user, new)}
        if not conflict.may_be_settled_by(user.person.id):
            asked = names["first" if conflict.person == old.person else "second"]
            return Reply(user.t("memory.disagreement_asked", asked=asked, **texts, **names), [old.id, new.id])
        text = user.t("memory.whose" if conflict.is_between_own_words else "memory.disagreement", **texts, **names)
        if names["first"] != names["second"]:
            labels |= {
                side: user.t("memory.i_am_right" if _is_readers(user, fact) else "memory.is_right", name=names[name])
                for side, fact, name in (("old", old, "first"), ("new", new, "second"))
            }
    answers = conflict.choices_for(user.person.id)
    choices = [Choice(labels[answer], ResolveConflict(question=conflict.id, choice=answer)) for answer in answers]
    return Question(text, [old.id, new.id], choices=choices, searchable=True)


def _offer_to_tell(user: UserContext, room: Room, offer: Replacement, old: Fact, new: Fact | None) -> Question:
    """The words are never shortened, since the room gets all of them."""
    button = PassOnChange(room=room.id, words="", payload=StoredPayload.of(ReplaceFact(**dict(offer))))
    choices = [
        Choice(user.t("memory.tell_room", room=shortened(room.title, 30)), button),
        Choice(user.t("memory.tell_nobody"), Dismiss()),
    ]
    is_ended_here = new and any(each.version == offer.old for each in new.overrides)
    key = "offer_to_tell" if is_ended_here else "offer_to_replace" if new else "offer_to_retract"
    text = user.t(f"memory.{key}", room=room.title, new=new and new.text)
    return Question(text, [(new or old).id], choices=choices)
