"""Keeps the import paths and names of release 0.1 working. Kith's own code uses only the current names.

An import hook adds the aliases, so that importing `adapters` does not load every platform's SDK.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# Each old module and its current path, both below `adapters`.
_MOVED = {
    "calling": "common.http",
    "catching_up": "common.catch_up",
    "composing": "common.outbound",
    "files": "common.files",
    "hearing": "common.inbound",
    "markdown": "common.markdown",
    "markdown.dialect": "common.markdown.dialect",
    "markdown.escaping": "common.markdown.escaping",
    "markdown.runs": "common.markdown.runs",
    "markdown.splitting": "common.markdown.splitting",
    "pacing": "common.rate_limits",
    "recent": "common.recent",
}
# For each current module, or "module:Class", its old names and their current ones.
_RENAMED = {
    "channel": {"Standing": "Membership"},
    "common.catch_up": {"Patiently": "RetryingCall"},
    "discord.directory": {"Directory": "DiscordDirectory"},
    "discord.listener": {"Listener": "DiscordListener"},
    "discord.reading": {"Payload": "DiscordPayload"},
    "slack.directory": {"Directory": "SlackDirectory"},
    "slack.history": {"History": "SlackHistory"},
    "slack.listener": {"Listener": "SlackListener"},
    "slack.reading": {"Payload": "SlackPayload", "Reader": "SlackReader"},
    "telegram.listener": {"Listener": "TelegramListener"},
}


class _MovedLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever is in `sys.modules` afterwards, so both paths give the same module.
        sys.modules[module.__name__] = import_module(f"adapters.{_MOVED[module.__name__.removeprefix('adapters.')]}")


class _RenamedLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for path, names in _RENAMED.items():
            name, _, member = f"adapters.{path}".partition(":")
            if name == module.__name__:
                owner = getattr(module, member) if member else module
                for old, new in names.items():
                    setattr(owner, old, getattr(owner, new))


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package == "adapters" and module in _MOVED:
            return ModuleSpec(name, _MovedLoader())  # type: ignore[arg-type]
        if package == "adapters" and module in _RENAMED and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _RenamedLoader(name, spec.origin)
            return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
