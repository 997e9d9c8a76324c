"""Values that look like secrets, but that a person has said are none.

A value is cleared for as long as a log entry lists it, so erasure, export and merging need nothing of their own for it.
"""

from collections.abc import Collection, Iterable

from memory.scope import Scope, within
from memory.storage.schema import LOG
from memory.storage.store import Store
from memory.text.secrets import certain_secrets


async def cleared_among(store: Store, scope: Scope, values: Collection[str]) -> tuple[str, ...]:
    """Returns those of the values that were cleared in this place, or by this person."""
    if not values:
        return ()
    listing = {**within(*scope.filed_in), "cleared": {"$in": list(values)}}
    listed = {value async for row in store[LOG].find(listing, {"cleared": 1}) for value in row["cleared"]}
    return tuple(listed.intersection(values))


async def cleared_in(store: Store, scope: Scope, texts: Iterable[str]) -> tuple[str, ...]:
    """Returns the cleared values that `redact` would otherwise take out of these texts."""
    return await cleared_among(store, scope, {secret.value for text in texts for secret in certain_secrets(text)})
