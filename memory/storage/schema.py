"""Memory's collections. Each is sharded by `space`; see `memory.scope`."""

from datetime import UTC, datetime

from pymongo import IndexModel

from memory.storage.migrations import to_format_2, to_format_3
from memory.storage.store import Collection, Document, Format

DUE = datetime(1970, 1, 1, tzinfo=UTC)
"""The `dream_at` of a fact or document that has changed since it was last dreamt of."""
_WAITING = {"dream_at": {"$exists": True}}


def _index(*keys: str, unique: bool = False, where: Document | None = None) -> IndexModel:
    options = {"partialFilterExpression": where} if where else {}
    return IndexModel([(key, 1) for key in ("space", *keys)], unique=unique, **options)


def _cross_space_indexes(*fields: str) -> list[IndexModel]:
    """Returns indexes that leave out the space, since erasing and linking follow an id into every space and shard."""
    return [IndexModel(field, sparse=True) for field in fields]


def _collection(name: str, *indexes: IndexModel) -> Collection:
    return Collection(name, "space", indexes)


LOG = _collection(
    "log",
    _index("id", unique=True),
    _index("conversation", "at", "order"),
    _index("message_id"),
    _index("rests_on", where={"rests_on": {"$exists": True}}),
    *_cross_space_indexes("rests_on", "shown", "details.account"),
    _index("at", where={"addressed": False}),
    _index("cleared", where={"cleared": {"$exists": True}}),
    _index("unread", "conversation", "at", "order", where={"unread": True}),
    _index("unsummarised", "conversation", "at", "order", where={"unsummarised": True}),
    _index("untracked", "at", "order", where={"untracked": True}),
)
FACTS = _collection(
    "facts",
    _index("version", unique=True),
    _index("id", "status", unique=True, where={"status": "current"}),
    _index("id"),
    _index("kind", "status"),
    _index("event_at"),
    _index("calendar_event.last_day"),
    _index("sources.entry"),
    _index("likeness"),
    _index("dream_at", where=_WAITING),
    _index("unjudged", where={"unjudged": True}),
    *_cross_space_indexes("rests_on", "details.owner", "details.earlier_owner", "overrides.version"),
)
QUESTIONS = _collection("questions", _index("id", unique=True))
JOURNAL = _collection("journal", _index("order"))
EPISODES = _collection(
    "episodes", _index("id", unique=True), _index("conversation", "ended_at"), *_cross_space_indexes("rests_on")
)
CATALOGUE = _collection("catalogue", _index("key", unique=True), _index("revision"))
SPACES = _collection("spaces", _index(unique=True))

DOCUMENTS = _collection(
    "documents",
    _index("id", unique=True),
    _index("origin"),
    _index("saved_at"),
    _index("series"),
    *_cross_space_indexes("rests_on", "person"),
    _index("dream_at", where=_WAITING),
)
PASSAGES = _collection("passages", _index("id", unique=True), _index("rests_on"), *_cross_space_indexes("rests_on"))
PAGES = _collection("pages", _index("id", unique=True), _index("kind"), _index("lines.rests_on"))
REVISIONS = _collection(
    "revisions",
    _index("order"),
    _index("page", "order"),
    _index("commit"),
    *_cross_space_indexes("lines.rests_on", "lines.shown", "person"),
)
DREAMS = _collection("dreams", _index("id", unique=True))
DREAM_STEPS = _collection("dream_steps", _index("id", unique=True), *_cross_space_indexes("rests_on"))

_TALK = [LOG, FACTS, QUESTIONS, JOURNAL, EPISODES, CATALOGUE, SPACES]
FORMAT = Format(
    "memory",
    [*_TALK, DOCUMENTS, PASSAGES, PAGES, REVISIONS, DREAMS, DREAM_STEPS],
    migrations=[to_format_2, to_format_3],
)
