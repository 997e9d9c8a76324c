"""Files and pages that people saved. Each belongs to the place where it was saved, and is recalled by the passage."""

from memory.documents.service import Documents
from memory.documents.types import Outline, Part, Saved

__all__ = ["Documents", "Outline", "Part", "Saved"]
