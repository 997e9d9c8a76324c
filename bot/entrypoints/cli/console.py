"""Helpers for subcommands that ask questions or print people's names."""

import sys
from getpass import getpass


def ask(question: str, *, secret: bool = False) -> str:
    try:
        return (getpass if secret and sys.stdin.isatty() else input)(f"{question}: ").strip()
    except EOFError:
        return ""


def printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))
