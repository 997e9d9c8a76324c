"""The commands, flags, settings and routes of release 0.1 are all still offered."""

from pathlib import Path

import typer

from bot.core.registry import PluginRegistry
from bot.entrypoints.cli import app
from bot.entrypoints.web import machines
from bot.entrypoints.web.site import PAGES
from bot.infra.settings import Settings, variable

RELEASED = (Path(__file__).parents[1] / "fixtures" / "release-0.1-surface.txt").read_text().splitlines()[1:]


def command_lines(command, path):
    yield path
    for option in command.params:
        yield from (f"{path} {flag}" for flag in option.opts + option.secondary_opts)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(subcommand, f"{path} {name}")


async def test_nothing_that_was_released_has_gone(offline):
    routers = [machines.probes, machines.hooks, *(page.router for page in PAGES)]
    offered = {
        *command_lines(typer.main.get_command(app), "cli kith"),
        *(f"chat {name}" for name in offline.kith.get(PluginRegistry).commands),
        *(f"setting {variable(field)}" for field in Settings.model_fields),
        *(f"route {method} {route.path}" for router in routers for route in router.routes for method in route.methods),
    }

    assert len(RELEASED) > 150
    assert set(RELEASED) - offered == set()
