"""Registers the listening feature."""

from bot.core import ChatCommand, Container, Handler, PersonalData, Plugin
from bot.core.plugin import drop_timer
from bot.core.ports import RoomListening
from bot.core.services.offers.models import AcceptOffer, SendOffers
from bot.core.services.offers.repository import OFFER_STATES, OVERHEARD_OFFERS
from bot.core.services.shared.reverters import FieldReverter, Reverters
from bot.features.listening.handlers import ListeningHandlers
from bot.features.listening.models import ExpireOverheard, SetOverheard
from bot.features.listening.offers import OfferHandlers
from bot.features.listening.service import ListeningService
from bot.features.listening.tools import ListeningTools
from bot.infra.jobs import JobHandler


def create(container: Container) -> Plugin:
    handlers, tools = container[ListeningHandlers], container[ListeningTools].all()
    service, offers, reverters = container[ListeningService], container[OfferHandlers], container[Reverters]
    container.provide(RoomListening, handlers)
    reverters["listening"] = FieldReverter(service.read, handlers.restore, for_admins=True)
    reverters["being_overheard"] = FieldReverter(service.read_choice, service.write_choice)
    reverters["room_offers"] = FieldReverter(service.read_offers, service.write_offers, for_admins=True)
    return Plugin(
        commands=[ChatCommand("listen", handlers.command, private=False, atomic=False, reads_with="")],
        actions=[Handler(SetOverheard, handlers.set_overheard, consent=True), Handler(AcceptOffer, offers.accept)],
        jobs=[Handler(SendOffers, offers.send, skip=drop_timer)],
        tools=lambda user: tools if user.person.rooms else [],
        system_jobs={ExpireOverheard.stored_as: JobHandler(service.expire)},
        personal_data=[PersonalData(OVERHEARD_OFFERS, text_fields=["text"], export_as=None)],
        collections=[OFFER_STATES],
    )
