"""Helpers for subcommands that ask questions or print people's names."""

import sys
from getpass import getpass


def ask(question: str, *, secret: bool = False) -> str:
    return ask_exactly(question, secret=secret).strip()


def ask_exactly(question: str, *, secret: bool = False) -> str:
    """Keeps the spaces round the answer, which a password may have."""
    try:
        return (getpass if secret and sys.stdin.isatty() else input)(f"{question}: ").rstrip("\r")
    except EOFError:
        return ""


def printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))
