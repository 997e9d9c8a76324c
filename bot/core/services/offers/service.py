"""Decides whether something that was overheard may be offered, and keeps it until it is sent and taken up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from adapters.common.inbound import own_words
from bot.core.context import UserContext
from bot.core.identity.models import Person
from bot.core.identity.repository import PersonRepository
from bot.core.questions.models import StoredChoice
from bot.core.scheduler import Scheduler
from bot.core.services.offers.models import (
    OFFERS_LAST,
    AcceptOffer,
    OfferChecks,
    OfferDraft,
    OfferKind,
    OverheardOffer,
    SendOffers,
)
from bot.core.services.offers.repository import OfferRepository, OfferStateRepository
from bot.core.services.people.notifications import NotificationPreferences
from bot.core.turn import Turn
from bot.infra.owned import fingerprint
from memory import Entry, Passage
from memory.memory import Memory

_STALE_AFTER = timedelta(hours=2)  # The talk of a lively room may wait an hour to be read.
_BUSY_MESSAGES, _BUSY_PERIOD = 100, timedelta(hours=2)


@dataclass
class OfferService:
    offers: OfferRepository
    states: OfferStateRepository
    checks: OfferChecks
    people: PersonRepository
    scheduler: Scheduler
    memory: Memory

    async def open_lines(self, turn: Turn, passage: Passage, kind: OfferKind) -> dict[int, Entry]:
        """Returns, by their numbers, the new lines that may get an offer. With none, the model need not be asked."""
        new = {entry.id for entry in await self.eligible(turn, passage.messages, kind)}
        return {number: entry for number, entry in enumerate(passage.lines, 1) if entry.id in new}

    async def eligible(self, turn: Turn, entries: Sequence[Entry], kind: OfferKind) -> list[Entry]:
        """Returns the messages that may get an offer of this kind now. Call it while they count as unread."""
        fresh = [entry for entry in entries if _is_overheard(turn, entry) and _is_fresh(turn, entry.at)]
        if not (fresh and await self._room_allows(turn, kind)):
            return []
        speakers = await self.people.some(list({entry.person for entry in fresh}))
        willing = {speaker.id for speaker in speakers if not _wants_quiet(turn, speaker)}
        return [entry for entry in fresh if entry.person in willing]

    async def not_offered(self, turn: Turn, kind: OfferKind, subjects: Sequence[str]) -> list[str]:
        """Leaves out the subjects of offers that are still open in the room."""
        earlier = await self.offers.in_room(turn.scope.room or "", turn.now)
        digests = {digest for offer in earlier for digest in offer.subjects}
        return [each for each in dict.fromkeys(subjects) if _digest(turn, kind, each) not in digests]

    async def propose(self, turn: Turn, entry: Entry, draft: OfferDraft) -> None:
        """Keeps an offer for an `eligible` message, unless it repeats one. Call it in the reading's transaction."""
        assert turn.room
        if not await self.not_offered(turn, draft.kind, draft.subjects):
            return
        offer = OverheardOffer(
            person=entry.person,
            room=turn.room.id,
            conversation=entry.conversation,
            kind=draft.kind,
            subjects=[_digest(turn, draft.kind, each) for each in draft.subjects],
            text=draft.text,
            choices=[StoredChoice.of(choice.payload, label=choice.label) for choice in draft.choices],
            untrusted=draft.untrusted,
            said_at=entry.at,
            found_at=turn.now,
            derived_from=list(dict.fromkeys([entry.id, *draft.derived_from])),
        )
        await self.offers.save(offer, keep=OFFERS_LAST)
        await self.send_at(turn, turn.now)

    async def send_at(self, turn: Turn, at: datetime) -> None:
        await self.scheduler.schedule(turn.address, f"offers:{turn.scope.space}", SendOffers(), at)

    async def waiting(self, turn: Turn) -> list[OverheardOffer]:
        """Returns the room's unsent offers, and deletes those that have ceased to be wanted while they waited."""
        assert turn.room
        state, wanted = await self.states.get(turn.room.id), []
        is_on = turn.room.listening and state.enabled is not False
        for offer in (each for each in await self.offers.in_room(turn.room.id, turn.now) if not each.is_sent):
            is_allowed = is_on and state.allows(offer.kind, turn.now) and _is_fresh(turn, offer.said_at)
            speaker = await self.people.get(offer.person) if is_allowed else None
            if speaker and not _wants_quiet(turn, speaker) and await self.still_applies(turn, offer):
                wanted.append(offer)
            else:
                await self.offers.delete(offer)
        return wanted

    async def note_sent(self, turn: Turn, offers: Sequence[OverheardOffer]) -> None:
        """The message counts as ignored until someone presses one of its buttons."""
        for offer in offers:
            await self.offers.save(offer.model_copy(update={"is_sent": True}), keep=OFFERS_LAST)
        for room, kind in {(offer.room, offer.kind) for offer in offers}:
            await self.states.count_sent(room, kind, turn.now)

    async def note_pressed(self, turn: Turn, button: AcceptOffer) -> OverheardOffer | None:
        """Returns None if the offer has been taken up or has lapsed."""
        offers = await self.offers.in_room(turn.scope.room or "", turn.now)
        if offer := next((each for each in offers if each.id == button.id), None):
            await self.states.reset_backoff(offer.room, offer.kind)
        return offer

    async def close_if_settled(self, user: UserContext, offer: OverheardOffer) -> bool:
        """An offer stays open while there is something left to do, as after a press that the room's rule refused."""
        if is_settled := not await self.still_applies(user, offer):
            await self.offers.delete(offer)
        return is_settled

    async def still_applies(self, user: UserContext, offer: OverheardOffer) -> bool:
        first = offer.choices[0]
        payload = next(each for each in self.checks if each.stored_as == first.action)
        return await self.checks[payload](user, payload.model_validate(first.arguments))

    async def _room_allows(self, turn: Turn, kind: OfferKind) -> bool:
        if not (turn.room and turn.room.listening and turn.settings.daily_nudges):
            return False
        state = await self.states.get(turn.room.id)
        if not state.allows(kind, turn.now):
            return False
        if state.enabled is not None:
            return state.enabled
        if turn.room.is_moderated:
            return False
        talk = await self.memory.unread.waiting(turn.scope, _BUSY_PERIOD)
        return talk is None or talk.traffic + talk.messages <= _BUSY_MESSAGES


def _is_overheard(user: UserContext, entry: Entry) -> bool:
    """Whether a person said it to nobody, in their own words, and everyone who now reads the room may see it."""
    is_own = entry.role == "person" and not entry.imported and bool(own_words(entry.text).strip())
    return is_own and not (entry.addressed or entry.superseded) and user.scope.may_show(entry.room, entry.at)


def _is_fresh(user: UserContext, said_at: datetime) -> bool:
    return user.now - said_at < _STALE_AFTER


def _wants_quiet(turn: Turn, speaker: Person) -> bool:
    theirs = turn.for_person(speaker)
    now = theirs.now
    return speaker.is_silent or NotificationPreferences.of(theirs).after_quiet_hours(now) != now


def _digest(user: UserContext, kind: OfferKind, subject: str) -> str:
    return fingerprint(user.scope.room, kind, subject)
