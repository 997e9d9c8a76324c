"""Shows a card for a letter that arrives or is asked for, and handles /plan and the card's buttons."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.common.inbound import as_forwarded
from adapters.events import Message
from bot.core import EventBus, Phrases, Reply, Room, Turn, log_message, say, say_not_found
from bot.core.choosing import which_document
from bot.core.events import LetterReceived, MessageLogged
from bot.core.ports import DocumentUploads
from bot.core.registry import PluginRegistry
from bot.core.services.people.membership import MembershipService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.core.turn import NotAllowed
from bot.core.turn_log import log_request
from bot.features.letters import formatting
from bot.features.letters.adding import CardAddingService
from bot.features.letters.finding import LetterFinder, forwarded_in, has_figure, may_be_pasted
from bot.features.letters.models import AddCard, DropLine, Letter, LetterCard, LetterReading, PlanDocument
from bot.features.letters.service import LetterCardService
from memory import NotFound
from memory.memory import Memory
from memory.text.speech import seeks_knowledge

PLAN_PHRASES = Phrases(
    (r"plan(?: this| that| it)?|(?:put|add) (?:this|that|it|the)(?: letter)? (?:in|on|into|to) the calendar", ""),
    (r"把?这[个封]?(?:信|通知)?(?:加入|加到|放进)日历里?", ""),
    (r"((?:drop|keep|去掉|保留) ?\d[\d ,，、]*(?:(?:and|和) ?\d+)?)", r"\1"),
    (r"add (?:them )?all|全部添加", "add"),
)

_DROP = re.compile(r"(?i)(?:drop|去掉|(keep|保留)) ?(\d{1,3}(?:(?:[ ,，、和]|and)+\d{1,3})*)")
_ADD = re.compile(r"(?i)(?:add(?: all)?\b|添加) ?(?:to |到)?(.{0,100})")
_LONGEST_NAME = 120
_MOST_PHOTOS = 4
_LONGEST_UNASKED = 48_000  # This counts bytes, and comes to about fifteen pages.


@dataclass
class LetterHandlers:
    service: LetterCardService
    adding: CardAddingService
    finder: LetterFinder
    membership: MembershipService
    visibility: VisibilityService
    registry: PluginRegistry
    uploads: DocumentUploads
    memory: Memory
    events: EventBus

    async def received(self, event: LetterReceived) -> bool:
        turn = event.turn
        text = "\n\n".join(filter(None, [event.text, forwarded_in(turn.text)]))
        if event.is_answered or len(text.encode(errors="replace")) > _LONGEST_UNASKED or not has_figure(text):
            return False
        letter = Letter(text, turn.person.id, turn.said_at, event.derived_from, event.title, turn.own_words)
        card, reading = await self.service.read(turn, letter, was_asked=False)
        if not (card.lines or card.left_out.known):
            return False
        say(turn, await self._opened(turn, card, is_new_document=event.is_unannounced))
        event.is_answered = not self._asks_more(turn, reading)
        return True

    async def read_message(self, turn: Turn) -> Turn:
        """Answers a forwarded or pasted letter with its card. What Kith only overhears gets none."""
        event, forwarded = turn.event, forwarded_in(turn.text)
        if not (isinstance(event, Message) and event.addressed) or event.attachments or event.unread:
            return turn
        if turn.person.left or turn.by_voice or turn.outside_texts:
            return turn
        is_pasted = may_be_pasted(turn.text) and self.service.reader.is_available and not turn.open_questions
        if not ((forwarded or is_pasted) and has_figure(text := forwarded or turn.text)):
            return turn
        comment = turn.own_words if forwarded else ""
        letter = Letter(text, turn.person.id, turn.said_at, [], comment=comment, is_typed=not forwarded)
        card, reading = await self.service.read(turn, letter, was_asked=False)
        asks_more = self._asks_more(turn, reading)
        if not (card.lines or card.left_out.known) or (asks_more and not forwarded):
            return turn
        # A pasted letter is logged as a forward, or its dates would be learned as the sender's own facts.
        entry = await log_message(turn, text=turn.text if forwarded else as_forwarded(turn.text))
        if entry and entry.text:  # It may have been erased while this turn waited to be run again.
            say(turn, await self._opened(turn, card.model_copy(update={"derived_from": [entry.id]})))
        if asks_more:
            await turn.work.commit(turn.work.flush)
        else:
            await turn.work.commit_and_finish(lambda: self.events.publish(MessageLogged(turn)))
        return turn

    async def command(self, turn: Turn, words: str) -> None:
        if drop := _DROP.fullmatch(words):
            numbers = [int(number) for number in re.findall(r"\d+", drop[2])]
            dropped, kept = ([], numbers) if drop[1] else (numbers, [])
            return await turn.work.commit_and_finish(lambda: self._change_latest(turn, dropped, kept, None))
        if add := _ADD.fullmatch(words):
            return await turn.work.commit_and_finish(lambda: self._change_latest(turn, [], [], add[1]))
        if turn.attachments:
            return await self._plan_attachments(turn)
        found = await self.find(turn, words)
        if isinstance(found, Letter):
            return say(turn, await self.asked_for(turn, found))
        if found:
            return say(turn, found)
        if not has_figure(words):
            return say_not_found(turn, turn.t("letters.no_such" if words else "letters.how"))
        entry = await log_request(turn, f"/plan {words}")
        return say(turn, await self.asked_for(turn, Letter(words, turn.person.id, turn.said_at, [entry.id])))

    async def find(self, turn: Turn, name: str) -> Letter | Reply | None:
        """Returns the document with this name, or the question of which is meant. With no name, any letter will do."""
        if not name:
            return await self.finder.meant(turn)
        if len(name) > _LONGEST_NAME:
            return None
        seen = await self.visibility.of(turn)
        found = await self.memory.documents.look_up(seen.scope, name)
        if found.only:
            return await self.finder.of_document(turn, found.only)
        if found.exact or (found.near and not has_figure(name)):
            return which_document(turn, found.candidates, lambda saved: PlanDocument(id=saved.id), seen.titles)
        return None

    async def plan_document(self, turn: Turn, chosen: PlanDocument) -> None:
        try:
            saved = (await self.memory.documents.versions(await self.visibility.scope(turn), chosen.id))[-1]
        except NotFound:
            return say(turn, turn.t("letters.no_such"))
        return say(turn, await self.asked_for(turn, await self.finder.of_document(turn, saved)))

    async def asked_for(self, turn: Turn, letter: Letter) -> Reply:
        """Returns the letter's card, or why it has none. Call it outside a transaction."""
        card, _ = await self.service.read(turn, letter, was_asked=True)
        return await self._opened(turn, card)

    async def drop(self, turn: Turn, button: DropLine) -> None:
        if (card := await self.service.to_change(turn, button)) is None:
            return say(turn, turn.t("letters.closed"))
        numbers = [button.number] if button.number else []
        await self.service.drop(card, [] if button.keeps else numbers, numbers)
        return say(turn, await self._card(turn, card, first_button=button.first_button))

    async def add(self, turn: Turn, button: AddCard) -> None:
        card = await self.service.to_change(turn, button)
        for reply in await self._add(turn, card, button) if card else [Reply(turn.t("letters.closed"))]:
            say(turn, reply)

    async def change(
        self, turn: Turn, card: LetterCard, dropped: Sequence[int], kept: Sequence[int], calendar: str | None
    ) -> list[Reply]:
        """Drops and keeps lines, and with a `calendar` adds the rest. An empty name is this place's own."""
        if unknown := [number for number in (*dropped, *kept) if not 0 < number <= len(card.lines)]:
            return [Reply(turn.t("letters.no_such_line", number=unknown[0], count=len(card.lines)))]
        await self.service.drop(card, dropped, kept)
        if calendar is None:
            return [await self._card(turn, card)]
        room = await self._room_named(turn, calendar) if calendar else turn.room
        return await self._add(turn, card, AddCard(person=card.person, card=card.id, room=room.id if room else None))

    async def _change_latest(
        self, turn: Turn, dropped: Sequence[int], kept: Sequence[int], calendar: str | None
    ) -> None:
        if (card := await self.service.to_change(turn, None)) is None:
            return say_not_found(turn, turn.t("letters.no_card"))
        for reply in await self.change(turn, card, dropped, kept, calendar):
            say(turn, reply)
        return None

    async def _add(self, turn: Turn, card: LetterCard, button: AddCard) -> list[Reply]:
        rooms = await self.membership.rooms_here(turn) if button.room else []
        if (room := next((each for each in rooms if each.id == button.room), None)) is None and button.room:
            return [Reply(turn.t("shared.left_room"))]
        for number, seen in enumerate(await self.service.previews(turn, card), 1):
            is_in_doubt = seen.line.state == "open" and seen.line.resembles and seen.stored
            if is_in_doubt and number not in (*button.same, *button.different):
                return [formatting.is_it_that_event(turn, button, number, seen)]
        if not (results := await self.adding.add(turn, card, room, button.same)):
            return [Reply(turn.t("letters.all_dropped"))]
        confirmation = formatting.added(turn, results)
        confirmation = replace(confirmation, derived_from=[card.id, *confirmation.derived_from])
        has_rest = any(result.outcome == "other_calendar" for result in results)
        return [confirmation, *([await self._card(turn, card)] if has_rest else [])]

    async def _room_named(self, turn: Turn, name: str) -> Room:
        rooms = await self.membership.rooms_here(turn)
        if len(named := rooms_named(name, rooms)) != 1:
            raise NotAllowed(turn.t("events.which_room", rooms=", ".join(room.title for room in rooms) or "-"))
        return named[0]

    async def _plan_attachments(self, turn: Turn) -> None:
        letters = [await self.finder.of_document(turn, saved) for saved in await self.uploads.save_attachments(turn)]
        if photos := [file for file in turn.attachments if file.kind == "image"]:
            texts = [await self.registry.file_readers["image"](turn, photo) for photo in photos[:_MOST_PHOTOS]]
            entry = await log_request(turn, "/plan")
            letters.append(Letter("\n\n".join(texts), turn.person.id, turn.said_at, [entry.id]))
        if photos[_MOST_PHOTOS:]:
            say(turn, turn.t("media.too_many", limit=_MOST_PHOTOS))
        for letter in letters:
            say(turn, await self.asked_for(turn, letter))
        if not turn.work.has_spoken:
            say(turn, turn.t("letters.how"))

    async def _opened(self, turn: Turn, card: LetterCard, *, is_new_document: bool = False) -> Reply:
        if not card.lines:
            return formatting.no_lines(turn, card, is_new_document=is_new_document)
        await turn.work.commit(lambda: self.service.open(turn, card))
        return await self._card(turn, card, is_new_document=is_new_document)

    async def _card(
        self, turn: Turn, card: LetterCard, *, first_button: int = 1, is_new_document: bool = False
    ) -> Reply:
        rooms = [] if turn.room else await self.membership.rooms_here(turn)
        previews = await self.service.previews(turn, card)
        return formatting.card(turn, card, previews, rooms, first_button=first_button, is_new_document=is_new_document)

    def _asks_more(self, turn: Turn, reading: LetterReading) -> bool:
        """Without a model, only a question or a request that Kith can carry out is worth a second message."""
        if not (words := turn.own_words.strip()):
            return False
        if reading.by_model:
            return reading.asks_more
        if PLAN_PHRASES.arguments_in(words) == "":
            return False
        can_chat = self.service.reader.is_available
        return can_chat or seeks_knowledge(words) or any(self.registry.shortcuts_matching(turn, words))
