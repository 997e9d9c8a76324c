from collections import defaultdict

import pytest

from bot.core import Permission, Plugin, Tool
from bot.core.registry import PluginRegistry


class Workshop:
    """Tools for a test, which note how they were called."""

    def __init__(self):
        self.tools, self.calls = [], defaultdict(list)

    def add(self, name, work="ok", permission=Permission.READ, required=(), **options):
        async def run(call):
            self.calls[name].append(call.arguments)
            return await work(call) if callable(work) else work

        takes = {
            "type": "object",
            "properties": {each: {"type": "string"} for each in required},
            "required": [*required],
        }
        self.tools.append(Tool(name, f"Does {name}.", takes, run, permission, **options))

    def install(self, talk):
        talk.kith.get(PluginRegistry).add(Plugin(tools=lambda _: self.tools))
        return talk


@pytest.fixture
def workshop(talk):
    workshop = Workshop()
    workshop.install(talk)
    return workshop
