"""Reads lines, and prints Markdown with numbered buttons. What arrives during typing goes above the prompt."""

import asyncio
import io
import os
import re
import secrets
import shlex
import sys
import textwrap
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding
from rich.text import Text

from adapters.channel import Inbox, Membership, MenuEntry
from adapters.common import files
from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import Account, Attachment, Button, Command, Message, Outgoing, Place, Press

PLACE = Place(platform="terminal", chat="local", private=True)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a model's text must not steer the terminal
_TAKE_A_FILE = ("/save", "/import")
_TYPING_SECONDS = 5
_REFRESH_SECONDS = 0.25


class TerminalChannel:
    platform = "terminal"

    def __init__(
        self,
        account: Account,
        downloads: Path,
        *,
        history: Sequence[str],
        status: Callable[[], str],
        answered: Callable[[], Awaitable[None]],
    ) -> None:
        """`answered` returns once Kith has dealt with all input; piped lines wait for it, as a person would."""
        self._account = account
        self._downloads = downloads
        self._history = history
        self._status = status
        self._answered = answered
        self._buttons: tuple[Button, ...] = ()
        self._typing_until = 0.0
        self._draft = ""

    async def open(self) -> str:
        return "Kith"

    async def close(self) -> None:
        pass

    async def listen(self, inbox: Inbox, menu: Sequence[MenuEntry]) -> None:
        """Stores what the person types, and returns when they leave."""
        async with aclosing(self._typed(menu) if sys.stdin.isatty() else self._piped()) as lines:
            async for line in lines:
                if line.strip() in ("/quit", "/exit"):
                    break
                try:
                    if line.strip():
                        await inbox.store(self._event(line.strip()))
                except (OSError, ValueError, IndexError):
                    print("There is no file to read there. Use: /attach PATH [message]")

    def split(self, message: Outgoing) -> list[Outgoing]:
        return [message]

    async def send(self, part: Outgoing) -> str:
        self._typing_until, self._buttons = 0, part.buttons or self._buttons
        saved = await asyncio.to_thread(files.keep, part.upload, self._downloads) if part.upload else None
        buttons = "   ".join(f"[{number}] {button.label}" for number, button in enumerate(part.buttons, 1))
        text, footer = (
            _CONTROL.sub("", part.text),
            _CONTROL.sub("", "\n".join(filter(None, [f"Saved {saved}" if saved else None, buttons]))),
        )
        if sys.stdout.isatty():
            console = Console(force_terminal=True)
            with console.capture() as shown:
                console.print(Padding(Markdown(text, hyperlinks=False), (0, 2), expand=False))
                console.print(*([Padding(Text(footer, style="cyan"), (0, 2, 1, 2), expand=False)] if footer else []))
            print(shown.get(), end="", flush=True)
        else:
            print(*filter(None, [plain(text), footer]), sep="\n", flush=True)
        return secrets.token_hex(8)

    def draft_interval(self, place: Place) -> float | None:
        return _REFRESH_SECONDS if sys.stdin.isatty() else None

    async def show_draft(self, draft: Outgoing) -> None:
        """Shows the draft as part of the prompt, which is redrawn, so that the finished reply can take its place."""
        self._draft = textwrap.indent(plain(_CONTROL.sub("", draft.text)), "  ") + "\n"

    async def end_draft(self, draft: Outgoing) -> None:
        self._draft = ""

    async def show_typing(self, place: Place, message_id: str) -> None:
        self._typing_until = time.monotonic() + _TYPING_SECONDS

    async def membership(self, room: Place, account: Account) -> Membership:
        return Membership.ABSENT

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await files.read(attachment, limit)

    async def _typed(self, menu: Sequence[MenuEntry]) -> AsyncGenerator[str, None]:
        commands = [f"/{entry.name}" for entry in menu] + ["/attach", "/quit"]
        session: PromptSession[str] = PromptSession(
            lambda: f"{self._draft}› ",
            history=InMemoryHistory(self._history),
            completer=WordCompleter(commands, sentence=True),
            complete_while_typing=False,
            bottom_toolbar=lambda: (
                " Kith is typing…" if time.monotonic() < self._typing_until else f" {self._status()}"
            ),
            refresh_interval=_REFRESH_SECONDS,
        )
        with _blocking_afterwards(), patch_stdout(raw=True):
            while True:
                try:
                    yield await session.prompt_async(handle_sigint=False)
                except (EOFError, KeyboardInterrupt):
                    return

    async def _piped(self) -> AsyncGenerator[str, None]:
        async for line in files.piped_lines():
            yield line
            await self._answered()

    def _event(self, line: str) -> Message | Command | Press:
        id, buttons, self._buttons = secrets.token_hex(8), self._buttons, ()
        common: dict[str, Any] = {
            "id": id,
            "message_id": id,
            "place": PLACE,
            "at": datetime.now(UTC),
            "sender": self._account,
        }
        if line.isdecimal() and len(line) < 3 and 1 <= int(line) <= len(buttons):
            return Press(**common, data=buttons[int(line) - 1].data)
        command, _, words = line.partition(" ")
        if command == "/attach":
            path, line = _path_and_rest(words)
            common["attachments"] = (files.attach(path),)
        elif command in _TAKE_A_FILE and (path := _path_and_rest(words)[0]).is_file():
            line, common["attachments"] = command, (files.attach(path),)
        return parse_command(Message(**common, text=line))


def _path_and_rest(words: str) -> tuple[Path, str]:
    """Splits off a path that is quoted, is escaped as when a file is dropped on the window, or is all of the words."""
    if os.path.isfile(whole := os.path.expanduser(words.strip())):  # noqa: PTH111, PTH113  (these never raise)
        return Path(whole), ""
    rest = io.StringIO(words)
    reader = shlex.shlex(rest, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", "\\" if os.name == "posix" else ""
    try:
        first = reader.get_token() or ""
    except ValueError:  # An apostrophe looks like a quotation that is never closed.
        first = ""
    return Path(first).expanduser(), rest.read().strip()


@contextmanager
def _blocking_afterwards() -> Iterator[None]:
    """uvloop leaves a terminal that it has read non-blocking, and the next program to use it would fail."""
    try:
        yield
    finally:
        if os.name == "posix":
            os.set_blocking(sys.stdin.fileno(), True)
