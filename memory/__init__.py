"""Long-term memory for assistants that many people share. Start with `Memory`, and see docs/library.md."""

from memory.errors import Contended, LearningStuck, ModelUnavailable, NotFound, NotPermitted, SecretRefused
from memory.facts.reader import Extractor, Judge, Passage, Reader, Relation, Statement, Summariser, Summary, Verdict
from memory.facts.rooms import RoomRules
from memory.graph import Edge, Node
from memory.memory import Memory
from memory.scope import Scope
from memory.search.context import best_hits
from memory.storage.schema import FORMAT
from memory.storage.store import Store
from memory.text.secrets import redact
from memory.types import (
    LIVE,
    Change,
    ConflictChoice,
    ConflictQuestion,
    Context,
    Dependent,
    Depth,
    Entity,
    Entry,
    Episode,
    Erasure,
    Excerpt,
    Fact,
    Item,
    LogMessage,
    OnChange,
    Preview,
    Provenance,
    Replacement,
    Source,
    Status,
    Upkeep,
)

__all__ = [
    "FORMAT",
    "LIVE",
    "Change",
    "ConflictChoice",
    "ConflictQuestion",
    "Contended",
    "Context",
    "Dependent",
    "Depth",
    "Edge",
    "Entity",
    "Entry",
    "Episode",
    "Erasure",
    "Excerpt",
    "Extractor",
    "Fact",
    "Item",
    "Judge",
    "LearningStuck",
    "LogMessage",
    "Memory",
    "ModelUnavailable",
    "Node",
    "NotFound",
    "NotPermitted",
    "OnChange",
    "Passage",
    "Preview",
    "Provenance",
    "Reader",
    "Relation",
    "Replacement",
    "RoomRules",
    "Scope",
    "SecretRefused",
    "Source",
    "Statement",
    "Status",
    "Store",
    "Summariser",
    "Summary",
    "Upkeep",
    "Verdict",
    "best_hits",
    "redact",
]
