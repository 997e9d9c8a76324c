"""Runs several small queries, on any collections, as one aggregation. A call costs far more than a small query does."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from bson.errors import BSONError
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import OperationFailure

Document = dict[str, Any]

_TAG = "_asked_by"
_MOST_QUERIES = 200  # MongoDB allows a pipeline 1,000 stages
_WHOLE_ANSWER = 100_000  # documents; by default the first batch has 101, and the rest costs another call


@dataclass(frozen=True)
class Read:
    collection: str
    where: Document
    sort: Sequence[tuple[str, int]] = ()
    limit: int = 0
    fields: Document | None = None
    by_key: bool = False  # `where` gives the values of a unique key

    @property
    def stages(self) -> list[Document]:
        stages = {"$sort": dict(self.sort), "$limit": self.limit, "$project": self.fields}
        return [{"$match": self.where}, *({name: value} for name, value in stages.items() if value)]


async def read_together(database: AsyncDatabase[Document], reads: Sequence[Read]) -> list[list[Document] | Exception]:
    """The reads are made in order, except that those by key come last."""
    try:
        return [*await _read_all(database, reads)]
    except (OperationFailure, BSONError, UnicodeError) as error:
        if len(reads) == 1:
            return [error]
    return [(await read_together(database, [read]))[0] for read in reads]  # so that only the one at fault fails


async def _read_all(database: AsyncDatabase[Document], reads: Sequence[Read]) -> list[list[Document]]:
    queries: list[Read] = []
    query_of: dict[int, int] = {}
    same: dict[str, int] = {}
    by_key = defaultdict[tuple[str, tuple[str, ...]], list[int]](list)
    for place, read in enumerate(reads):
        if read.by_key:
            by_key[read.collection, tuple(read.where)].append(place)
        else:
            query_of[place] = same.setdefault(repr(read), len(queries))
            queries += [read] if query_of[place] == len(queries) else []
    for (collection, key), places in by_key.items():
        query_of |= dict.fromkeys(places, len(queries))
        queries.append(Read(collection, {name: {"$in": [reads[each].where[name] for each in places]} for name in key}))

    found: list[list[Document]] = []
    for start in range(0, len(queries), _MOST_QUERIES):
        found += await _union(database, queries[start : start + _MOST_QUERIES])

    row_of: dict[int, Document | None] = {}
    for (_, key), places in by_key.items():
        with_key = {tuple(row[name] for name in key): row for row in found[query_of[places[0]]]}
        row_of |= {place: with_key.get(tuple(reads[place].where.values())) for place in places}

    results, given = [], set[int]()
    for place, read in enumerate(reads):
        rows = list(filter(None, [row_of[place]])) if read.by_key else found[query_of[place]]
        results.append([deepcopy(row) if id(row) in given else row for row in rows])  # a caller may change its rows
        given.update(map(id, rows))
    return results


async def _union(database: AsyncDatabase[Document], queries: Sequence[Read]) -> list[list[Document]]:
    first, *others = queries
    pipeline = first.stages + [
        {"$unionWith": {"coll": query.collection, "pipeline": [*query.stages, {"$set": {_TAG: number}}]}}
        for number, query in enumerate(others, 1)
    ]
    found: list[list[Document]] = [[] for _ in queries]
    for row in await (await database[first.collection].aggregate(pipeline, batchSize=_WHOLE_ANSWER)).to_list():
        found[row.pop(_TAG, 0)].append(row)
    return found
