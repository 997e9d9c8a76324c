"""A cache bounded in size and age."""

from typing import Any, TypeVar

from cachetools import TTLCache

Value = TypeVar("Value")


class Recent(TTLCache[str, Value]):
    def __init__(self, seconds: float = 3600, size: int = 10_000) -> None:
        super().__init__(size, seconds)

    def put(self, key: str, value: Value) -> Value:
        self[key] = value
        return value

    def pop(self, key: str, default: Any = None) -> Any:
        return super().pop(key, default)
