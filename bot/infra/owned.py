"""The bases of records that name their sources, and of those that belong to one person."""

import hashlib
import secrets
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

DERIVED_FROM = "rests_on"  # This is the stored name of `Owned.derived_from`.


DerivedFrom = Annotated[
    list[str], Field(validation_alias=AliasChoices("derived_from", DERIVED_FROM), serialization_alias=DERIVED_FROM)
]


def new_id() -> str:
    return secrets.token_hex(8)


def fingerprint(*parts: object) -> str:
    """Returns an id that is the same each time for the same parts."""
    return hashlib.blake2b(repr(parts).encode(errors="replace"), digest_size=8).hexdigest()


class Sourced(BaseModel):
    """The fields of `memory.Provenance`, for records that can be changed."""

    model_config = ConfigDict(serialize_by_alias=True)

    derived_from: DerivedFrom = []  # Erasing any of these erases the record.
    shown: list[str] = []  # Erasing one of these erases the record only if the record repeats it.


class Owned(Sourced):
    """A record that is deleted with its person, or with its sources."""

    id: str = Field(default_factory=new_id)
    person: str
