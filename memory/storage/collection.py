"""A collection whose calls first send the writes that the store is holding back, so that all stays in order."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.cursor import AsyncCursor
from pymongo.asynchronous.database import AsyncDatabase

from memory.storage.reads import Document


def _after_flush(method: Callable[..., Awaitable[Any]]) -> Any:
    @wraps(method)
    async def call(self: "FlushingCollection | _FlushingCursor", *arguments: Any, **options: Any) -> Any:
        await self.flush()
        return await method(self, *arguments, **options)

    return call


class _FlushingCursor(AsyncCursor[Document]):
    flush: Callable[[], Awaitable[None]]

    next = _after_flush(AsyncCursor.next)
    to_list = _after_flush(AsyncCursor.to_list)


class FlushingCollection(AsyncCollection[Document]):
    def __init__(self, database: AsyncDatabase[Document], name: str, flush: Callable[[], Awaitable[None]]) -> None:
        super().__init__(database, name)
        self.flush = flush

    def find(self, *arguments: Any, **options: Any) -> AsyncCursor[Document]:
        cursor = _FlushingCursor(self, *arguments, **options)
        cursor.flush = self.flush
        return cursor

    aggregate = _after_flush(AsyncCollection.aggregate)
    bulk_write = _after_flush(AsyncCollection.bulk_write)
    count_documents = _after_flush(AsyncCollection.count_documents)
    delete_many = _after_flush(AsyncCollection.delete_many)
    delete_one = _after_flush(AsyncCollection.delete_one)
    distinct = _after_flush(AsyncCollection.distinct)
    find_one_and_delete = _after_flush(AsyncCollection.find_one_and_delete)
    find_one_and_replace = _after_flush(AsyncCollection.find_one_and_replace)
    find_one_and_update = _after_flush(AsyncCollection.find_one_and_update)
    insert_many = _after_flush(AsyncCollection.insert_many)
    insert_one = _after_flush(AsyncCollection.insert_one)
    replace_one = _after_flush(AsyncCollection.replace_one)
    update_many = _after_flush(AsyncCollection.update_many)
    update_one = _after_flush(AsyncCollection.update_one)
