"""Registers the reminders feature."""

from functools import partial

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Priority, Subscription
from bot.core.events import ClockJumpUndone, MessageLogged, PersonErasureStarted, TimezoneChanged
from bot.core.ports import CalendarImport, Handover, Reminders, ThingSource
from bot.core.services.offers.models import OfferChecks
from bot.core.services.shared.followers import FollowerSources
from bot.core.services.shared.reverters import Reverters
from bot.features.reminders.care.alerts import CareAlerts
from bot.features.reminders.care.asking import OpenDoseQuestions
from bot.features.reminders.care.handlers import ONLY_READS, PHRASES, CareHandlers
from bot.features.reminders.care.models import CarersButton
from bot.features.reminders.care.overhearing import DoseOverhearing
from bot.features.reminders.care.prompting import OpenDosesPrompt
from bot.features.reminders.care.repository import DOSES
from bot.features.reminders.care.tools import CareTools
from bot.features.reminders.care.transfer import DoseTransfer
from bot.features.reminders.clock_jumps import ClockJumpRepair
from bot.features.reminders.delivery import ReminderDelivery
from bot.features.reminders.followers import ReminderFollowers
from bot.features.reminders.handlers.create import CreateHandlers
from bot.features.reminders.handlers.update import UpdateHandlers
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.models import (
    CancelAllButton,
    CancelButton,
    ClaimButton,
    DoneButton,
    EventChoice,
    GiveToRoomButton,
    NewTimeAnswer,
    PeopleChoice,
    RefuseButton,
    ReminderDue,
    ReportDue,
    RescheduleButton,
    SentEarly,
    SharedReminderDue,
    SnoozeButton,
    TimeChoice,
    WhatAnswer,
    WhenAnswer,
    WhichButton,
    ZoneAnswer,
    ZoneNeverCame,
)
from bot.features.reminders.offers import ReminderOffers
from bot.features.reminders.port import RemindersPort
from bot.features.reminders.repository import REMINDERS
from bot.features.reminders.restoring import RestoredReminders
from bot.features.reminders.reverting import ReminderReverter
from bot.features.reminders.things import ReminderThings
from bot.features.reminders.tools import ReminderTools
from bot.features.reminders.transfer import ReminderTransfer
from bot.timeparse import Cancel, Snooze


def create(container: Container) -> Plugin:
    transfer, tools = container[ReminderTransfer], [*container[ReminderTools].all(), *container[CareTools].all()]
    care, alerts = container[CareHandlers], container[CareAlerts]
    new, existing = container[CreateHandlers], container[UpdateHandlers]
    delivery, restored = container[ReminderDelivery], container[RestoredReminders]
    things = container[ReminderThings]
    container.provide(Reminders, container[RemindersPort])
    container.provide(CalendarImport, transfer)
    container[Reverters]["reminder"] = container[ReminderReverter]
    container[FollowerSources].by_kind["reminder"] = container[ReminderFollowers]
    container[OfferChecks][DoneButton] = container[ReminderOffers].is_still_open
    return Plugin(
        commands=[
            ChatCommand("remind", new.remind, private=False, atomic=False),
            ChatCommand("reminders", existing.command, private=False, atomic=False, reads_with="", for_leavers=True),
            ChatCommand(
                "care",
                care.command,
                private=False,
                atomic=False,
                phrases=PHRASES,
                reads_with=ONLY_READS,
                uses_facts=True,
            ),
        ],
        actions=[
            Handler(ZoneAnswer, new.zone_answer),
            Handler(WhatAnswer, new.what_answer),
            Handler(WhenAnswer, new.when_answer),
            Handler(TimeChoice, new.create),
            Handler(PeopleChoice, new.create, consent=True),
            Handler(EventChoice, new.event_chosen),
            Handler(DoneButton, existing.done, atomic=False),
            Handler(SnoozeButton, partial(existing.press, Snooze()), atomic=False),
            Handler(CancelButton, partial(existing.press, Cancel()), atomic=False),
            Handler(RefuseButton, partial(existing.press, Cancel()), atomic=False),
            Handler(CarersButton, care.change_carers, atomic=False),
            Handler(WhichButton, existing.pick, atomic=False),
            Handler(RescheduleButton, existing.ask_new_time, atomic=False),
            Handler(ClaimButton, existing.claim),
            Handler(GiveToRoomButton, existing.give_to_room, atomic=False, consent=True),
            Handler(NewTimeAnswer, existing.new_time, atomic=False),
            Handler(CancelAllButton, existing.cancel_all, consent=True),
        ],
        jobs=[
            Handler(ReminderDue, delivery.deliver, atomic=False, skip=restored.skip),
            Handler(SharedReminderDue, delivery.deliver, atomic=False, skip=restored.skip),
            Handler(SentEarly, container[ClockJumpRepair].tell),
            Handler(ReportDue, alerts.alert, atomic=False, skip=alerts.after_restore),
            Handler(ZoneNeverCame, new.zone_never_came),
        ],
        shared_things=ThingSource(things.in_room, Handover(things.in_room, things.give)),
        agenda=container[ReminderListing].agenda,
        prompt=container[OpenDosesPrompt].sections,
        reading_topics=[container[DoseOverhearing].topic, container[ReminderOffers].topic],
        subscriptions=[
            Subscription(ClockJumpUndone, container[ClockJumpRepair].bring_back),
            Subscription(MessageLogged, container[OpenDoseQuestions].on_message_logged),
            Subscription(TimezoneChanged, new.zone_changed),
            Subscription(PersonErasureStarted, things.take_back_wording),
        ],
        tools=lambda _: tools,
        shortcuts=[Hook(new.shortcut, Priority.EARLY), Hook(existing.shortcut, Priority.EARLY)],
        personal_data=[
            PersonalData(
                REMINDERS,
                text_fields=["text"],
                requested=True,
                export_as="reminder",
                from_others=transfer.from_others,
                describe=transfer.describe,
                restore=transfer.restore,
            ),
            PersonalData(DOSES, export_as="dose", restore=container[DoseTransfer].restore),
        ],
    )
