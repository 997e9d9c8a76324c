"""What a search finds of a passage. Pure functions."""

from memory.documents.splitting import LONGEST, citation
from memory.documents.tables import is_row
from memory.documents.types import DocumentPassage, Saved
from memory.scope import room_of
from memory.search.store import SearchDocument

_RECOGNISED_BY = 60  # characters; a long sentence may go on in the next passage


def passage_listing(space: str, saved: Saved, id: str, order: int, passage: DocumentPassage) -> SearchDocument | None:
    """Returns a passage's search listing. For an old version it has only the dropped sentences, and says so."""
    text = passage.text.strip()
    if saved.replaced_at:
        found = [sentence[:LONGEST] for sentence in saved.dropped if sentence[:_RECOGNISED_BY] in text]
        dropped = "".join(f"\n{each}" if is_row(each) else f" {each}" for each in found)
        if not dropped:
            return None
        text = f"(Dropped on {saved.replaced_at:%Y-%m-%d}, and no longer in the document){dropped}"
    else:
        text = passage.table_context + text
    return SearchDocument(
        key=id,
        id=id,
        kind="passage",
        text=f"[{citation(saved.title, passage.place)}] {text}",
        at=saved.replaced_at or saved.changed_at,
        room=room_of(space),
        sources=saved.sources,
        thread=saved.id,
        order=order,
    )
