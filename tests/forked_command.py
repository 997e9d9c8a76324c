"""Runs `kith` in a forked process, with the arguments, variables, folder and streams that a new one would have."""

import os
import sys

from bot.entrypoints.cli import main

IMPORTED_AHEAD = [__name__, "bot.app", "bot.infra.models.provider", "pydantic_ai.models.openai"]


def run_command(arguments, environment, folder, paths):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for descriptor, path in enumerate(paths):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.argv, sys.stdin = ["kith", *arguments], os.fdopen(0, encoding="utf-8", closefd=False)
    main()
