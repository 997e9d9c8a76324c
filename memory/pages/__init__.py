"""A space's pages: MEMORY.md, notes, the wiki, skills and the persona."""

from memory.pages.service import Pages, difference
from memory.pages.types import INDEX, MEMORY, PERSONA, Page, PageLine, Revision, lines_of

__all__ = ["INDEX", "MEMORY", "PERSONA", "Page", "PageLine", "Pages", "Revision", "difference", "lines_of"]
