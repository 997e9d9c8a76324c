"""Builds each service once, giving it the services that its constructor names."""

import inspect
from functools import cache
from typing import Any, TypeVar, cast, get_type_hints

T = TypeVar("T")


class Container:
    """Only `bot.app`, entry points and `plugin.py` files use it. A service is handed what it needs."""

    def __init__(self) -> None:
        self._instances: dict[object, Any] = {}

    def provide(self, kind: type[T], instance: T) -> None:
        """Supply what cannot be built from annotations: the settings, a connection, or the service behind a port."""
        self._instances[kind] = instance

    def __getitem__(self, kind: type[T]) -> T:
        if kind not in self._instances:
            self._instances[kind] = self._build(kind)
        return cast(T, self._instances[kind])

    def _build(self, kind: type[T]) -> T:
        if getattr(kind, "_is_protocol", False):
            raise LookupError(f"Nothing provides {kind.__name__} yet. List the plugin that does earlier in bot.app.")
        return kind(**{name: self[needed] for name, needed in _dependencies(cast(type, kind)).items()})


@cache
def _dependencies(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind.__init__)
    parameters = inspect.signature(kind).parameters
    return {name: hints[name] for name, each in parameters.items() if each.default is each.empty}
