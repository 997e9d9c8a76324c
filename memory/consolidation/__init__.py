"""Consolidation tidies the facts that changed and publishes them to the wiki. One run is called a dream."""

from memory.consolidation.consolidator import ConsolidationOptions, Consolidator, Dream
from memory.consolidation.prose import PageDraft, PageWriter, ProseSection, Sentence

__all__ = ["ConsolidationOptions", "Consolidator", "Dream", "PageDraft", "PageWriter", "ProseSection", "Sentence"]
