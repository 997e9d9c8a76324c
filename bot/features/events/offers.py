"""Offers to keep or to drop an appointment that Kith has overheard."""

from dataclasses import dataclass

from bot.core import Choice, UserContext
from bot.core.events import FactChanged
from bot.core.services.events.agenda import EventAgenda
from bot.core.services.events.models import EditEvent
from bot.core.services.events.service import EventService, stored_event
from bot.core.services.offers.models import OfferDraft
from bot.core.services.offers.service import OfferService
from bot.core.services.people.language import for_whole_room
from bot.features.events import formatting
from bot.ical.editing import EventEdit
from bot.ical.expansion import next_occurrence
from memory.memory import Memory


@dataclass
class EventOffers:
    events: EventService
    agenda: EventAgenda
    offers: OfferService
    memory: Memory

    async def on_fact_changed(self, changed: FactChanged) -> None:
        turn, room, change, fact = changed.turn, changed.turn.room, changed.change, changed.change.new
        if not (change.kind == "added" and change.overheard and fact and room and room.id in fact.rooms):
            return
        event = fact.calendar_event
        if not (event and event.is_overheard and next_occurrence(event, turn.now)):
            return
        said = await self.memory.log.of_ids(turn.scope, [source.entry for source in fact.sources[-1:]])
        for entry in await self.offers.eligible(turn, said, "event"):
            turn = await for_whole_room(self.memory, turn)
            stored = stored_event(turn, fact, [room])
            warned = await self.agenda.warned_of(turn, stored)
            text = turn.t("events.offer", event=formatting.line(turn, stored))
            if warned:
                text = turn.t("agenda.warning", line=text, warnings=" ".join(warned[0].warnings))
            choices = [
                Choice(turn.t("events.offer_keep"), EditEvent(id=fact.id, edit=EventEdit())),
                Choice(turn.t("events.offer_drop"), EditEvent(id=fact.id, edit=EventEdit(cancels=True))),
            ]
            sources = [fact.id, *(id for each in warned[:1] for id in each.derived_from)]
            await self.offers.propose(
                turn, entry, OfferDraft("event", [fact.id], text, choices, sources, fact.untrusted)
            )

    async def is_unconfirmed(self, user: UserContext, button: EditEvent) -> bool:
        """Once someone has confirmed or changed the event, an old offer must not drop it."""
        stored = await self.events.get(user, button.id)
        return stored is not None and stored.event.is_overheard
