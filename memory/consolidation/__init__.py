"""Consolidation tidies the facts that changed and publishes them to the wiki. One run is called a dream."""

from memory.consolidation.consolidator import ConsolidationOptions, Consolidator, Dream

__all__ = ["ConsolidationOptions", "Consolidator", "Dream"]
