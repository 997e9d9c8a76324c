"""Dreaming: tidy the facts that changed, and publish them to the wiki."""

from memory.consolidation.consolidator import ConsolidationOptions, Consolidator, Dream

__all__ = ["ConsolidationOptions", "Consolidator", "Dream"]
