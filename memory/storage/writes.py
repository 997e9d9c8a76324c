"""Sends writes to any collections in one call, and commits small transactions together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pymongo import ReadPreference, WriteConcern
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import BulkWriteError, ClientBulkWriteException, DuplicateKeyError, WriteConcernError, WriteError

from memory.storage.reads import Document

_MONGODB_8 = 25  # its wire version; it is the first to take writes to several collections in one call
_DUPLICATE_KEY = 11000


class Mispredicted(Exception):
    """An optimistic transaction assumed what is not so. The store runs it again without assumptions."""


class Write:
    """One of PyMongo's bulk operations, with its arguments. `matched` and `inserted` are set once it has been sent."""

    def __init__(
        self,
        collection: str,
        operation: Callable[..., Any],
        *arguments: Any,
        if_unmatched: type[Exception] | None = None,
        if_duplicate: type[Exception] | None = None,
        **options: Any,
    ) -> None:
        self.collection = collection
        self.if_unmatched = if_unmatched
        self.if_duplicate = if_duplicate
        self.matched = 0
        self.inserted = False  # by an upsert
        self._operation, self._arguments, self._options = operation, arguments, options

    def operation(self, database: str) -> Any:
        return self._operation(*self._arguments, namespace=f"{database}.{self.collection}", **self._options)


@dataclass(frozen=True)
class WriteGroup:
    writes: Sequence[Write]
    atomic: bool


def check_matches(writes: Sequence[Write]) -> None:
    for write in writes:
        if write.if_unmatched and not write.matched:
            raise write.if_unmatched


async def send(database: AsyncDatabase[Document], writes: Sequence[Write], session: AsyncClientSession | None) -> None:
    """In order, up to the first that fails. A `session` has an open transaction."""
    servers = database.client.topology_description.known_servers
    if servers and all(server.max_wire_version >= _MONGODB_8 for server in servers):
        return await _send_in_one_call(database, writes, session)
    for write in writes:
        await _send_alone(database, write, session)
    return None


async def commit_together(database: AsyncDatabase[Document], groups: Sequence[WriteGroup]) -> list[bool]:
    """False for each if one of them cannot commit now. Nothing is then written, and each must be sent by itself."""
    writes = [write for group in groups for write in group.writes]
    if len(groups) == 1 and not groups[0].atomic:
        await send(database, writes, None)
        return [True]

    async def attempt(session: AsyncClientSession) -> None:
        try:
            await send(database, writes, session)
            check_matches([write for group in groups if group.atomic for write in group.writes])
        except Exception as error:  # even a conflict, since waiting for it to pass would hold up the other groups
            raise _NotTogether from error

    try:
        async with database.client.start_session() as session:
            await with_transaction(session, attempt)
    except _NotTogether:
        return [False] * len(groups)
    return [True] * len(groups)


async def with_transaction(session: AsyncClientSession, attempt: Callable[[AsyncClientSession], Any]) -> Any:
    majority = WriteConcern("majority")
    return await session.with_transaction(attempt, write_concern=majority, read_preference=ReadPreference.PRIMARY)


class _NotTogether(Exception):
    pass


async def _send_in_one_call(
    database: AsyncDatabase[Document], writes: Sequence[Write], session: AsyncClientSession | None
) -> None:
    operations = [write.operation(database.name) for write in writes]
    concern = None if session else database.write_concern
    try:
        result = await database.client.bulk_write(operations, session, verbose_results=True, write_concern=concern)
    except ClientBulkWriteException as failure:
        # The wrapper lacks the codes and labels by which a transaction is retried.
        if isinstance(failure.error, Exception):
            raise failure.error from None
        if errors := failure.details["writeErrors"]:
            raise _error_of(writes[errors[0]["idx"]], errors[0]) from None
        raise
    for place, updated in result.update_results.items():
        writes[place].inserted = updated.did_upsert
        writes[place].matched = 0 if updated.did_upsert else updated.matched_count
    for place, deleted in result.delete_results.items():
        writes[place].matched = deleted.deleted_count


async def _send_alone(database: AsyncDatabase[Document], write: Write, session: AsyncClientSession | None) -> None:
    try:
        result = await database[write.collection].bulk_write([write.operation(database.name)], session=session)
    except BulkWriteError as failure:
        if errors := failure.details["writeErrors"]:
            raise _error_of(write, errors[0]) from None
        raise WriteConcernError("a write was not acknowledged") from failure
    write.matched, write.inserted = result.matched_count + result.deleted_count, bool(result.upserted_count)


def _error_of(write: Write, error: Document) -> Exception:
    """Without the operation, which holds what a person said."""
    if error["code"] != _DUPLICATE_KEY:
        return WriteError(error["errmsg"], error["code"])
    return write.if_duplicate() if write.if_duplicate else DuplicateKeyError(error["errmsg"], error["code"])
