"""Prompts are text files, in a `prompts` folder beside the code that uses them."""

from functools import cache
from importlib.resources import files


@cache
def prompt(package: str, name: str) -> str:
    return files(package).joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip()
