"""What every feature builds on. Code outside this package imports these names from here."""

from bot.core.alerts.models import Trouble
from bot.core.alerts.repository import ALERTS
from bot.core.alerts.service import AlertService, alert_text
from bot.core.clock_changes.repository import TIMELINE
from bot.core.clock_changes.service import ClockMonitor
from bot.core.container import Container
from bot.core.context import WEB, Address, UserContext
from bot.core.data_changes.jobs import DataChangeJobs
from bot.core.data_changes.models import EraseOverheard, EraseRepeats, ForgetPerson, MergePeople, RetractMessage
from bot.core.data_changes.notes import ErasureNotes
from bot.core.data_changes.service import DataChangeService
from bot.core.data_changes.waiting import DataChangeWaiter
from bot.core.event_bus import EventBus
from bot.core.events import (
    AccessChanged,
    ClockJumpUndone,
    DataRemoved,
    DocumentChanged,
    DocumentRead,
    DocumentSaved,
    FactChanged,
    FileParsed,
    FolderNamed,
    MessageLogged,
    PagesCommitted,
    PersonErasureStarted,
    Searched,
    SpaceIdle,
    StopRequested,
    StrangerArrived,
    TaskFinished,
    TimezoneChanged,
    UndoRequested,
    WebKeysRevoked,
)
from bot.core.facts import FactAnnouncer, ResolveConflict, ask_about_conflict
from bot.core.formatting import (
    difference_line,
    document_refusal,
    excerpt_notes,
    fact_line,
    is_outside_text,
    item_line,
    item_note,
    listing,
    quote_line,
    search_results,
    shares_a_word,
    version_line,
)
from bot.core.identity.directory import PeopleDirectory, is_about, names_in
from bot.core.identity.imported_speakers import ImportedSpeakers
from bot.core.identity.language import for_whole_room, language_note, room_language
from bot.core.identity.membership import MembershipService
from bot.core.identity.models import NOTIFICATIONS, LastChange, Person, Room, is_owner_account
from bot.core.identity.names import people_named
from bot.core.identity.notifications import NotificationPreferences, next_time
from bot.core.identity.repository import ACCOUNTS, PEOPLE, ROOMS, WORKSPACES, PersonRepository, RoomRepository
from bot.core.identity.timezones import TimezoneService
from bot.core.migrations.repository import FORMAT, stored_format
from bot.core.pages.service import PageService
from bot.core.payloads import Dismiss, Payload, ScheduledTask
from bot.core.personal_data.models import ExportRecord, ExportSection, PersonalData
from bot.core.personal_data.service import PersonalDataService
from bot.core.phrases import LONGEST_PHRASE, OFF_WORDS, ON_WORDS, POLITE, Phrases, is_local_path
from bot.core.plugin import ChatCommand, Handler, Hook, Plugin, Priority, ReplyDraft, Subscription, drop_timer
from bot.core.ports import (
    Agenda,
    AgendaEntry,
    AgendaSource,
    CalendarImport,
    DocumentIngest,
    ParsedDocument,
    ReminderDraft,
    Reminders,
    SkillDescriptions,
    UnreadableDocument,
)
from bot.core.prompts.models import BASE_SCOPE, PromptRequest, PromptSection
from bot.core.prompts.service import PromptService
from bot.core.questions.choosing import Option, ask_to_choose, ask_which_document
from bot.core.questions.models import BUTTONS_WORK_FOR, Choice, PendingQuestion, shared_owner
from bot.core.questions.repository import QUESTIONS
from bot.core.questions.service import QuestionService
from bot.core.reaching.models import AddressedText, Block, Contact, Recipient, Unreachable
from bot.core.reaching.repository import BLOCKS, CONTACTS
from bot.core.reaching.service import ReachService, rooms_named
from bot.core.registry import PluginRegistry
from bot.core.scheduler import ADDRESS_KEY, Scheduler
from bot.core.tools import (
    MORE,
    SHOWN,
    Fault,
    NeedsAnswer,
    NeedsApproval,
    OutcomeUnknown,
    Permission,
    Schema,
    Tool,
    ToolContext,
    ToolFailed,
    ToolInput,
    in_parts,
    tool,
)
from bot.core.turn import NotHandled, Turn, UserEvent
from bot.core.turn_factory import TurnFactory
from bot.core.unit_of_work import Callback
from bot.infra.jobs.restored import PastRuns

__all__ = [
    "ACCOUNTS",
    "ADDRESS_KEY",
    "ALERTS",
    "BASE_SCOPE",
    "BLOCKS",
    "BUTTONS_WORK_FOR",
    "CONTACTS",
    "FORMAT",
    "LONGEST_PHRASE",
    "MORE",
    "NOTIFICATIONS",
    "OFF_WORDS",
    "ON_WORDS",
    "PEOPLE",
    "POLITE",
    "QUESTIONS",
    "ROOMS",
    "SHOWN",
    "TIMELINE",
    "WEB",
    "WORKSPACES",
    "AccessChanged",
    "Address",
    "AddressedText",
    "Agenda",
    "AgendaEntry",
    "AgendaSource",
    "AlertService",
    "Block",
    "CalendarImport",
    "Callback",
    "ChatCommand",
    "Choice",
    "ClockJumpUndone",
    "ClockMonitor",
    "Contact",
    "Container",
    "DataChangeJobs",
    "DataChangeService",
    "DataChangeWaiter",
    "DataRemoved",
    "Dismiss",
    "DocumentChanged",
    "DocumentIngest",
    "DocumentRead",
    "DocumentSaved",
    "EraseOverheard",
    "EraseRepeats",
    "ErasureNotes",
    "EventBus",
    "ExportRecord",
    "ExportSection",
    "FactAnnouncer",
    "FactChanged",
    "Fault",
    "FileParsed",
    "FolderNamed",
    "ForgetPerson",
    "Handler",
    "Hook",
    "ImportedSpeakers",
    "LastChange",
    "MembershipService",
    "MergePeople",
    "MessageLogged",
    "NeedsAnswer",
    "NeedsApproval",
    "NotHandled",
    "NotificationPreferences",
    "Option",
    "OutcomeUnknown",
    "PageService",
    "PagesCommitted",
    "ParsedDocument",
    "PastRuns",
    "Payload",
    "PendingQuestion",
    "PeopleDirectory",
    "Permission",
    "Person",
    "PersonErasureStarted",
    "PersonRepository",
    "PersonalData",
    "PersonalDataService",
    "Phrases",
    "Plugin",
    "PluginRegistry",
    "Priority",
    "PromptRequest",
    "PromptSection",
    "PromptService",
    "QuestionService",
    "ReachService",
    "Recipient",
    "ReminderDraft",
    "Reminders",
    "ReplyDraft",
    "ResolveConflict",
    "RetractMessage",
    "Room",
    "RoomRepository",
    "ScheduledTask",
    "Scheduler",
    "Schema",
    "Searched",
    "SkillDescriptions",
    "SpaceIdle",
    "StopRequested",
    "StrangerArrived",
    "Subscription",
    "TaskFinished",
    "TimezoneChanged",
    "TimezoneService",
    "Tool",
    "ToolContext",
    "ToolFailed",
    "ToolInput",
    "Trouble",
    "Turn",
    "TurnFactory",
    "UndoRequested",
    "Unreachable",
    "UnreadableDocument",
    "UserContext",
    "UserEvent",
    "WebKeysRevoked",
    "alert_text",
    "ask_about_conflict",
    "ask_to_choose",
    "ask_which_document",
    "difference_line",
    "document_refusal",
    "drop_timer",
    "excerpt_notes",
    "fact_line",
    "for_whole_room",
    "in_parts",
    "is_about",
    "is_local_path",
    "is_outside_text",
    "is_owner_account",
    "item_line",
    "item_note",
    "language_note",
    "listing",
    "names_in",
    "next_time",
    "people_named",
    "quote_line",
    "room_language",
    "rooms_named",
    "search_results",
    "shared_owner",
    "shares_a_word",
    "stored_format",
    "tool",
    "version_line",
]
