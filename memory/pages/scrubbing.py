"""Keeps pages in step with the sources of their lines. Each function runs in its caller's transaction."""

from collections.abc import Callable, Collection, Sequence

from memory.pages.types import MEMORY, Page, page_id, version_key
from memory.scope import within
from memory.storage.schema import DOCUMENTS, DUE, FACTS, PAGES, REVISIONS, SPACES
from memory.storage.store import Document, Store, distinct
from memory.types import new_id


async def scrub(store: Store, spaces: Sequence[str], ids: Collection[str]) -> None:
    """Remove the lines that are derived from any of these ids, in every revision."""
    await remove_lines(store, spaces, {"rests_on": {"$in": list(ids)}})


async def remove_lines(store: Store, spaces: Sequence[str], line_filter: Document) -> None:
    """Remove the lines that match a filter, in every revision. A page left with only headings is emptied."""
    touched = {**within(*spaces), "lines": {"$elemMatch": line_filter}}
    for space in await distinct(store[REVISIONS], "space", touched):
        here = {**touched, "space": space}
        # A link that came from one claim may be supported by another, so the rest is published again.
        rest = [id async for row in store[PAGES].find(here) for id in Page.model_validate(row).derived_from]
        paths = await distinct(store[REVISIONS], "path", here)
        for collection in (PAGES, REVISIONS):
            page_ids = await distinct(store[collection], "id", here)
            await store[collection].update_many(here, {"$pull": {"lines": line_filter}})
            content = [{"rests_on.0": {"$exists": True}}, {"own": True, "text": {"$ne": ""}}]
            without_content = {"lines": {"$not": {"$elemMatch": {"$or": content}}}}
            emptied = {"$set": {"lines": [], "about": ""}}
            await store[collection].update_many({"space": space, "id": {"$in": page_ids}, **without_content}, emptied)
        for path in paths:  # an empty revision would still give the page's name away
            at_path = {"space": space, "path": path}
            if not await store[REVISIONS].find_one({**at_path, "lines.0": {"$exists": True}}):
                await store[REVISIONS].delete_many(at_path)
                await store[PAGES].delete_many(at_path)
        for collection in (FACTS, DOCUMENTS):
            await store[collection].update_many({"space": space, "id": {"$in": rest}}, {"$set": {"dream_at": DUE}})
        await rewrite_history(store, space)


async def reword_lines(
    store: Store, space: str, lines: Document, texts: Collection[str], change: Callable[[str], str]
) -> None:
    """Change these texts of the lines that match, in every revision, and the description of a skill that has them."""
    for collection in (PAGES, REVISIONS):
        for row in await store[collection].find({"space": space, "lines": {"$elemMatch": lines}}).to_list():
            reworded = [
                line | {"text": change(line["text"])} if line["text"] in texts else line for line in row["lines"]
            ]
            update = {"$set": {"lines": reworded, "about": change(row.get("about", ""))}}
            await store[collection].update_one({"space": space, "id": row["id"]}, update)
    await rewrite_history(store, space)


async def rewrite_history(store: Store, space: str) -> None:
    """Have every Git folder of this space built afresh, so that its history keeps no removed line."""
    marks = {"pages": new_id(), "pages_epoch": new_id()}
    await store[SPACES].update_one({"space": space}, {"$set": marks}, upsert=True)


async def outdate(store: Store, ended: Sequence[tuple[str, str]]) -> None:
    """Keep ended facts, given as (space, version), out of the prompt until a dream removes their lines."""
    if ended:
        spaces, versions = {space for space, _ in ended}, [version_key(version) for _, version in ended]
        where = {**within(*spaces), "id": page_id(MEMORY), "lines.rests_on": {"$in": versions}}
        await store[PAGES].update_many(where, {"$addToSet": {"outdated": {"$each": versions}}})


async def keep_deleted(store: Store, spaces: Collection[str], old: str, new: str) -> None:
    """Where a person has deleted the line of version `old` of a fact, keep the line of version `new` out too."""
    where = {**within(*spaces), "deleted": version_key(old)}
    await store[PAGES].update_many(where, {"$addToSet": {"deleted": version_key(new)}})
