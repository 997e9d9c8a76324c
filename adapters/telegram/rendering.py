"""Text goes to Telegram plain, with its styles as entities beside it, so nothing in it can become markup."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity

from adapters.common.markdown import Run, Style, parse
from adapters.common.outbound import shortened, utf16_length
from adapters.events import Button, Outgoing, Place

TEXT_LIMIT = 4096
_ENTITY_LIMIT = 100  # Telegram silently drops any further entities.
_ROW_WIDTH = 32  # A phone shows this many characters of labels side by side.
_TYPES = {Style.BOLD: "bold", Style.ITALIC: "italic", Style.STRIKE: "strikethrough"}
_HANDLE = re.compile(r"((?<![\w/])@\w{3,32})", re.ASCII)


def measure(runs: Sequence[Run]) -> int:
    text, entities = _flattened([piece for run in runs for piece in _without_mentions(run)])
    return max(utf16_length(text), len(entities) * TEXT_LIMIT // _ENTITY_LIMIT)


def render(part: Outgoing) -> tuple[str, list[MessageEntity]]:
    runs = parse(part.text)
    if isinstance(part.to, Place) and not part.to.private:
        runs = [piece for run in runs for piece in _without_mentions(run)]
    if part.ping:
        name = shortened(part.ping.name or part.ping.id, 32)
        runs = [Run(name, link=f"tg://user?id={part.ping.id}"), Run(" "), *runs]
    return _flattened(runs)


def keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    rows: list[list[InlineKeyboardButton]] = []
    for button in buttons:
        if not rows or len(rows[-1]) == 4 or sum(len(key.text) for key in rows[-1]) + len(button.label) > _ROW_WIDTH:
            rows.append([])
        rows[-1].append(InlineKeyboardButton(shortened(button.label, 64), callback_data=button.data))
    return InlineKeyboardMarkup(rows) if rows else None


def _without_mentions(run: Run) -> Iterator[Run]:
    """Formats each @handle as code, since Telegram notifies the owner of a handle anywhere else."""
    if run.style & (Style.CODE | Style.BLOCK):
        yield run
        return
    for index, text in enumerate(_HANDLE.split(run.text)):
        if text:
            yield replace(run, text=text, style=run.style | Style.CODE if index % 2 else run.style)


def _flattened(runs: Sequence[Run]) -> tuple[str, list[MessageEntity]]:
    entities, offset = [], 0
    for quoted, grouped in groupby(runs, key=lambda run: Style.QUOTE in run.style):
        start = offset
        for run in grouped:
            length = utf16_length(run.text)
            entities += _entities(run, offset, length)
            offset += length
        if quoted:
            entities.append(MessageEntity("blockquote", start, offset - start))
    return "".join(run.text for run in runs), entities


def _entities(run: Run, offset: int, length: int) -> list[MessageEntity]:
    if Style.BLOCK in run.style:
        return [MessageEntity("pre", offset, length, language=run.language or None)]
    if Style.CODE in run.style:  # no other entity may overlap code
        return [MessageEntity("code", offset, length)]
    links = [MessageEntity("text_link", offset, length, url=run.link)] if run.link else []
    return links + [MessageEntity(name, offset, length) for style, name in _TYPES.items() if style in run.style]
