"""The bodies of Kith's requests to Discord."""

import re
from collections.abc import Sequence
from typing import Any

from adapters.channel import MenuEntry
from adapters.common.markdown import Run, Style, parse
from adapters.common.markdown.dialect import INVISIBLE, Dialect
from adapters.common.markdown.escaping import URL
from adapters.common.outbound import shortened, utf16_length
from adapters.events import Outgoing

TEXT_LIMIT = 2000  # The specification's 4,000 is for paying users, and not for bots.
PRIVATELY = 1 << 6  # With this flag, only the person who used a command or a button sees the answer.
_ROW, _ROWS = 5, 5
_MARKUP = re.compile(rf"({URL.pattern})|[\\*_~`|\[<]|^[>#-]", re.ASCII)


def _escape(line: str) -> str:
    escaped = _MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", line)
    return re.sub("@(?=everyone|here)", f"@{INVISIBLE}", escaped)


def _code(line: str) -> str:
    return f"`` {line.replace('`', f'`{INVISIBLE}')} ``" if "`" in line else f"`{line}`"


DIALECT = Dialect(
    marks={Style.ITALIC: "*", Style.BOLD: "**", Style.STRIKE: "~~"},
    escape=_escape,
    code=_code,
    block=lambda code, language: (
        f"```{language if re.fullmatch('[a-zA-Z0-9+#-]{1,20}', language) else ''}\n{code}\n```"
    ),
    link=lambda label, address: f"[{label.replace(']', '］')}](<{address}>)",
)


def measure(runs: Sequence[Run]) -> int:
    return utf16_length(DIALECT.render(runs))


def message_body(part: Outgoing) -> dict[str, Any]:
    buttons = [
        {"type": 2, "style": 2, "label": shortened(button.label, 80), "custom_id": button.data}
        for button in part.buttons[: _ROW * _ROWS]
    ]
    return {
        "content": (f"<@{part.ping.id}> " if part.ping else "") + DIALECT.render(parse(part.text)),
        "components": [{"type": 1, "components": buttons[at : at + _ROW]} for at in range(0, len(buttons), _ROW)],
        "allowed_mentions": {"parse": [], "users": [part.ping.id] if part.ping else []},
        "flags": 1 << 2,  # This flag turns link previews off.
    }


def command_body(entry: MenuEntry) -> dict[str, Any]:
    descriptions = {language: shortened(text, 100) for language, text in entry.descriptions.items()}
    return {
        "name": entry.name,
        "type": 1,
        "description": descriptions.get("en") or entry.name,
        "description_localizations": {"zh-CN": descriptions["zh"]} if "zh" in descriptions else {},
        "contexts": [0, 1],  # The command is offered in servers and in the private chat with Kith.
        "options": [
            {"type": 3, "name": "text", "description": "What follows the command"},
            {"type": 11, "name": "file", "description": "A file to go with it"},
        ],
    }
