"""The base of every record that belongs to one person."""

import hashlib
import secrets
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

DERIVED_FROM = "rests_on"  # the stored name of `Owned.derived_from`


DerivedFrom = Annotated[
    list[str], Field(validation_alias=AliasChoices("derived_from", DERIVED_FROM), serialization_alias=DERIVED_FROM)
]


def new_id() -> str:
    return secrets.token_hex(8)


def fingerprint(*parts: object) -> str:
    """An id that is the same each time for the same parts."""
    return hashlib.blake2b(repr(parts).encode(errors="replace"), digest_size=8).hexdigest()


class Owned(BaseModel):
    """A record that is deleted with its person, or when any id in `derived_from` is erased."""

    model_config = ConfigDict(serialize_by_alias=True)

    id: str = Field(default_factory=new_id)
    person: str
    derived_from: DerivedFrom = []
