"""The records of Kith's own export."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from bot.features.transfer.readers.records import ExportedRecord, ImportItem, JsonRecord

VERSION = 1

_TIMES = ("at", "from", "to", "until")  # The name of a field that holds a time ends in one of these.
_YEARS = range(100, 9000)  # Nearer the calendar's ends, a change of zone overflows.
_LARGEST = 2**63 - 1  # MongoDB holds no larger integer.
_TIME = TypeAdapter(AwareDatetime)


class ExportedProfile(BaseModel):
    zone: ZoneInfo | None = None


def exported(record: JsonRecord, position: str) -> Iterator[ImportItem]:
    _check("record", record)
    yield ExportedRecord({**record, "type": record["type"]}, position)


def _check(name: str, value: object) -> None:
    """Rejects values that pass as their type but cannot be stored, and would fail a whole batch."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            _check(inner_name, inner)
    elif isinstance(value, list):
        for inner in value:
            _check(name, inner)
    elif (isinstance(value, int) and abs(value) > _LARGEST) or _is_impossible_time(name, value):
        raise ValueError(f"its {name[:40]} is out of range")


def _is_impossible_time(name: str, value: object) -> bool:
    if name.rpartition("_")[2] not in _TIMES or value is None:
        return False
    try:
        return _TIME.validate_python(value).year not in _YEARS
    except ValidationError:  # The record's own type decides what else it takes.
        return False
