"""Keeps the import paths and names of release 0.1 working. Kith's own code uses only the current names."""

import sys
from importlib import import_module
from typing import Any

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


def install() -> None:
    for old, new in _MOVED.items():
        package, _, name = f"memory.{old}".rpartition(".")
        sys.modules[f"memory.{old}"] = _find(new)
        setattr(import_module(package), name, _find(new))
    for path, names in _RENAMED.items():
        for old, new in names.items():
            setattr(_find(path), old, getattr(_find(path), new))


def _find(path: str) -> Any:
    module, _, name = path.partition(":")
    found = import_module(f"memory.{module}")
    return getattr(found, name) if name else found
