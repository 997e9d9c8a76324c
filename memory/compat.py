"""Keeps the import paths and names of release 0.1 working. Kith's own code uses only the current names."""

import sys
from collections.abc import Callable, Mapping
from functools import wraps
from importlib import import_module
from operator import attrgetter
from typing import Any

from pydantic import BaseModel

# Each old module and its current path, both below `memory`. A package comes before its modules.
_MOVED = {
    "belongings": "transfer.belongings",
    "documents.library": "documents.service",
    "dream": "consolidation",
    "dream.dreams": "consolidation.consolidator",
    "dream.tidying": "consolidation.tidying",
    "dream.wiki": "consolidation.wiki",
    "episodes": "messages.episodes",
    "eraser": "erasure.eraser",
    "facts.book": "facts.service",
    "facts.ledger": "facts.repository",
    "hub": "encoder.hub",
    "log": "messages.log",
    "merging": "transfer.merging",
    "pages.book": "pages.service",
    "pages.repository": "pages.git",
    "people": "transfer.people",
    "purger": "erasure.purger",
    "reader": "facts.reader",
    "recall": "search",
    "recall.catalogue": "search.store",
    "recall.context": "search.context",
    "recall.deep": "search.deep",
    "recall.index": "search.index",
    "recall.ranking": "search.ranking",
    "recall.search": "search.fast",
    "recall.shelf": "search.cache",
    "recall.tiers": "search.retriever",
    "schema": "storage.schema",
    "store": "storage.store",
}
# For each current module, or "module:Class", its old names and their current ones.
_RENAMED = {
    "": {"Choice": "ConflictChoice", "Message": "LogMessage"},
    "consolidation.wiki": {"Claim": "WikiClaim", "Words": "WikiWording"},
    "facts.repository:FactRepository": {"settle": "drop_answered_questions"},
    "memory:Memory": {"settle": "index_pending"},
    "search.cache:IndexCache": {"settle": "index_pending"},
    "text.periods": {"Unit": "PeriodUnit"},
    "types": {"Choice": "ConflictChoice", "Message": "LogMessage"},
    "consolidation": {"Dreams": "Consolidator", "Night": "ConsolidationOptions"},
    "consolidation.consolidator": {"Dreams": "Consolidator", "Night": "ConsolidationOptions"},
    "facts.repository": {"Ledger": "FactRepository"},
    "pages": {"Line": "PageLine"},
    "pages.types": {"Kind": "PageKind", "Line": "PageLine"},
    "search.cache": {"Shelf": "IndexCache"},
    "search.retriever": {"Tiers": "Retriever"},
    "search.store": {"Catalogue": "SearchStore", "Listing": "SearchDocument"},
    "storage.store:Store": {"atomically": "transaction", "hasty": "unjournaled"},
}
_ARGUMENTS = {"night": "options", "rests_on": "derived_from"}
_HAD_OLD_ARGUMENTS = (("consolidation:Consolidator", "dream"), ("pages", "lines_of"), ("pages.types", "lines_of"))
_HAD_RESTS_ON = (
    "types:LogMessage",
    "types:Context",
    "pages.types:PageLine",
    "pages.types:Page",
    "documents.types:Saved",
)


def install() -> None:
    for old, new in _MOVED.items():
        package, _, name = f"memory.{old}".rpartition(".")
        sys.modules[f"memory.{old}"] = _find(new)
        setattr(import_module(package), name, _find(new))
    for path, names in _RENAMED.items():
        for old, new in names.items():
            setattr(_find(path), old, getattr(_find(path), new))
    _find("storage.schema").VISITS = _find("storage.store").Collection("visits", "space")  # it is no longer written
    _find("search.context").WINDOW = _find("messages.log").WINDOW
    _find("").__all__ += _RENAMED[""]
    _find("memory:Memory").catalogue = property(attrgetter("search_store"))
    for path in _HAD_RESTS_ON:  # their constructors take both names already
        _find(path).rests_on = property(attrgetter("derived_from"))
        _find(path).model_copy = _model_copy
    for path, name in _HAD_OLD_ARGUMENTS:
        setattr(_find(path), name, _taking_old_arguments(getattr(_find(path), name)))


def _current(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {_ARGUMENTS.get(name, name): value for name, value in arguments.items()}


def _model_copy(self: BaseModel, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> BaseModel:
    return BaseModel.model_copy(self, update=_current(update or {}), deep=deep)


def _taking_old_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda *given, **named: function(*given, **_current(named)))


def _find(path: str) -> Any:
    module, _, name = path.partition(":")
    found = import_module(f"memory.{module}".rstrip("."))
    return getattr(found, name) if name else found
