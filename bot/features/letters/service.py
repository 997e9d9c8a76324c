"""Makes a letter's card, and drops its lines."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.core import PersonRepository, Turn, UserContext
from bot.core.services.events.models import StoredEvent
from bot.core.services.events.service import EventService
from bot.core.services.shared.service import SharedThingService
from bot.features.letters import lines
from bot.features.letters.models import (
    MOST_LINES,
    OPEN_FOR,
    READ_CHARACTERS,
    CardButton,
    CardLine,
    LeftOut,
    Letter,
    LetterCard,
    LetterReading,
    LinePreview,
)
from bot.features.letters.reading import LetterReader
from bot.features.letters.repository import LetterCardRepository
from bot.features.letters.sentences import lines_in
from bot.ical.editing import EditRefused
from bot.infra.owned import fingerprint
from memory import redact
from memory.text.normalization import plain
from memory.text.terms import terms

_LISTED_EVENTS = 60


@dataclass
class LetterCardService:
    cards: LetterCardRepository
    reader: LetterReader
    events: EventService
    shared: SharedThingService
    people: PersonRepository

    async def read(self, turn: Turn, letter: Letter, *, was_asked: bool) -> tuple[LetterCard, LetterReading]:
        """Returns a card that is not stored yet, and may have no lines. Call it outside a transaction."""
        whole = await asyncio.to_thread(redact, letter.text[: 2 * READ_CHARACTERS], cleared=turn.cleared)
        unread = max(0, len(letter.text) - READ_CHARACTERS)
        letter, digest = replace(letter, text=whole[:READ_CHARACTERS]), fingerprint(plain(whole))
        coming = await self._coming_events(turn)
        listed = _most_relevant(coming, letter.text)
        reading = await self.reader.read(turn, letter, listed, was_asked=was_asked)
        if reading is None:
            received_at, text = letter.received_at.astimezone(turn.now.tzinfo), "" if letter.is_typed else letter.text
            reading = LetterReading(await asyncio.to_thread(lines_in, text, received_at, turn.person.region))
        is_repeated = any(card.is_used for card in await self.cards.of_letter(turn.scope, digest))
        kept, left_out = await asyncio.to_thread(_compared, reading, coming, turn.now, is_repeated=is_repeated)
        left_out.over_limit, left_out.characters = len(kept[MOST_LINES:]), unread
        card = LetterCard(
            id=fingerprint(turn.work.id, turn.tool_call, digest),
            person=turn.person.id,
            room=turn.scope.room,
            sender=letter.sender,
            digest=digest,
            title=letter.title,
            lines=kept[:MOST_LINES],
            left_out=left_out,
            by_model=reading.by_model,
            zone=turn.zone,
            is_zone_assumed=not turn.knows_zone,
            made_at=turn.now,
            derived_from=list(letter.derived_from),
            shown=[each.id for each in listed] if reading.by_model else [],
        )
        return card, reading

    async def open(self, turn: Turn, card: LetterCard) -> None:
        """Stores a card in the place of any open one of the same letter, so that the letter is added only once."""
        for earlier in await self.cards.of_letter(turn.scope, card.digest):
            if earlier.id == card.id and earlier.is_used:  # The turn is being run again.
                return
            await self.store(earlier.model_copy(update={"lines": []}))
        await self.store(card)

    async def store(self, card: LetterCard) -> None:
        if card.is_used and not any(line.state == "open" for line in card.lines):
            card = card.model_copy(update={"lines": []})
        if card.is_used:
            await self.cards.save(card if card.lines else card.model_copy(update={"title": "", "shown": []}))
        else:
            await (self.cards.save(card, keep=OPEN_FOR) if card.lines else self.cards.delete(card))

    async def to_change(self, turn: Turn, button: CardButton | None) -> LetterCard | None:
        """Returns a button's card, or else this place's latest, if it is still open. Raises `NotAllowed`."""
        if button is None:
            card = await self.cards.latest(turn.scope)
        else:
            owner = await self.people.get(button.person)
            card = await self.cards.get(owner.id, button.card) if owner else None
        if not (card and card.lines) or card.room != turn.scope.room:
            return None
        if card.person == turn.person.id:
            return card
        if turn.room:
            await self.shared.require_admin(turn, turn.room)
        return card if turn.room else None

    async def drop(self, card: LetterCard, dropped: Collection[int], kept: Collection[int] = ()) -> None:
        for number, line in enumerate(card.lines, 1):
            if line.state != "done" and number in (*dropped, *kept):
                line.state = "dropped" if number in dropped else "open"
        await self.store(card)

    async def previews(self, user: UserContext, card: LetterCard) -> list[LinePreview]:
        found, now = [], user.now.astimezone(ZoneInfo(card.zone))
        for line in card.lines:
            id = line.changes or line.resembles
            stored = await self.events.get(user, id) if id else None
            try:
                found.append(lines.preview(line, stored, now))
            except EditRefused:
                found.append(LinePreview(line))
        return found

    async def _coming_events(self, user: UserContext) -> list[StoredEvent]:
        """A private chat may change its rooms' events, but a room changes only its own."""
        today = user.now.date()
        found = await (self.events.of_place(user, user.room, today) if user.room else self.events.visible(user, today))
        return [each for each in found if each.fact.live and each.event.last_day >= today.isoformat()]


def _most_relevant(events: Sequence[StoredEvent], text: str) -> list[StoredEvent]:
    """Those that share words with the letter come first, and then the soonest."""
    said = set(terms(text))
    ranked = sorted(events, key=lambda each: (said.isdisjoint(terms(each.event.title)), each.event.begins_at))
    return sorted(ranked[:_LISTED_EVENTS], key=lambda each: each.event.begins_at)


def _compared(
    reading: LetterReading, coming: Sequence[StoredEvent], now: datetime, *, is_repeated: bool
) -> tuple[list[CardLine], LeftOut]:
    """Returns the lines that would change the calendar, and counts the others."""
    left_out, by_id = LeftOut(unverified=reading.unverified), {each.id: each for each in coming}
    kept, named = list[LinePreview](), {line.changes for line in reading.lines}
    for line in reading.lines:
        try:
            seen = lines.preview(line, by_id.get(line.changes or ""), now)
        except EditRefused as refusal:
            is_cancelled_already = line.edit.cancels and refusal.problem == "not_then"
            left_out.known += is_cancelled_already
            left_out.unverified += not is_cancelled_already
            continue
        event = seen.after or seen.before
        assert event
        twins = [] if line.changes else [each.id for each in coming if lines.is_same(each.event, event)]
        named.update(twins)
        if lines.is_past(event, now):
            left_out.past += 1
        elif twins or seen.before == seen.after or _restates_series(seen):
            left_out.known += 1
        elif not any((seen.before, seen.after) == (other.before, other.after) for other in kept):
            kept.append(seen)
    for seen in kept:
        if seen.after and not seen.stored:
            new = seen.after
            others = [each for each in coming if each.id not in named and each.event.is_free == new.is_free]
            then = [each for each in others if lines.is_at_same_time(each.event, new)]
            singles = [] if reading.by_model or new.repeats else [each for each in others if not each.event.repeats]
            like = lines.most_like(new, [*then, *singles]) or (then[0] if then and is_repeated else None)
            seen.line.resembles = like.id if like else None
    return [seen.line for seen in kept], left_out


def _restates_series(seen: LinePreview) -> bool:
    """A series that is stated again may start at a later one of its times."""
    old, new = seen.before, seen.after
    if not (old and new and old.rules and old.rules == new.rules):
        return False
    return lines.starts_within(new, old) and (old.length, old.place, old.title) == (new.length, new.place, new.title)
