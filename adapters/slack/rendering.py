"""The arguments of a Slack message."""

import html
import re
from collections.abc import Sequence
from typing import Any

from adapters.common.markdown import Run, Style, parse
from adapters.common.markdown.dialect import INVISIBLE, Dialect
from adapters.common.markdown.escaping import URL
from adapters.common.outbound import shortened, utf16_length
from adapters.events import Outgoing

TEXT_LIMIT = 3000  # This is Slack's limit for the section that holds the text above buttons.
_BUTTONS_IN_BLOCK = 25
_OPENING_MARK = re.compile(rf"({URL.pattern})|(?<![a-zA-Z0-9])[*_~](?=\S)|`", re.ASCII)


def _entities(text: str) -> str:
    """Escapes angle brackets, which is enough to keep text from becoming a mention."""
    return html.escape(text, quote=False)


def _escape(line: str) -> str:
    """Puts invisible spaces around Slack's formatting marks, since Slack has no escape for them."""
    return _entities(_OPENING_MARK.sub(lambda found: found[1] or f"{INVISIBLE}{found[0]}{INVISIBLE}", line))


DIALECT = Dialect(
    marks={Style.ITALIC: "_", Style.BOLD: "*", Style.STRIKE: "~"},
    escape=_escape,
    code=lambda line: f"`{_entities(line).replace('`', 'ˋ')}`",
    block=lambda code, _: f"```\n{_entities(code)}\n```",
    link=lambda label, address: f"<{_entities(address).replace('|', '%7C')}|{label}>",
)


def measure(runs: Sequence[Run]) -> int:
    return utf16_length(DIALECT.render(runs))


def message_arguments(part: Outgoing) -> dict[str, Any]:
    runs = parse(part.text)
    text = (f"<@{part.ping.id}> " if part.ping else "") + DIALECT.render(runs)
    arguments: dict[str, Any] = {"text": text, "link_names": False}
    if part.replaces:
        arguments["parse"] = "none"  # unlike a new message, an update is otherwise read as if a person typed it
    # Without "verbatim", Slack turns a bare "@channel" in a section into a mention.
    section: dict[str, Any] = {"type": "mrkdwn", "text": text, "verbatim": True}
    if INVISIBLE in text and not (part.ping or part.replaces or any(run.style or run.link for run in runs)):
        # With no style to show, turning formatting off keeps the characters exact.
        exact = _entities("".join(run.text for run in runs))
        arguments |= {"text": exact, "mrkdwn": False}
        section = {"type": "plain_text", "text": exact, "emoji": False}
    buttons = [
        {
            "type": "button",
            "action_id": f"kith:{index}",
            "value": button.data,
            "text": {"type": "plain_text", "text": shortened(button.label, 75)},
        }
        for index, button in enumerate(part.buttons)
    ]
    rows = [
        {"type": "actions", "elements": buttons[at : at + _BUTTONS_IN_BLOCK]}
        for at in range(0, len(buttons), _BUTTONS_IN_BLOCK)
    ]
    if rows or part.replaces:  # an update keeps the old buttons unless it names new blocks
        arguments["blocks"] = [{"type": "section", "text": section}, *rows]
    return arguments
