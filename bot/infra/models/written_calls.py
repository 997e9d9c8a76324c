"""Finds a tool call that a model has written into its text, as it does when its server cannot read its markup."""

import json
import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from bot.infra.models.exchange import ToolCall, ToolSpec

_MARKUP = (
    r"<(?:\w+:)?(?:tool_calls?|function_calls?)>|<function=|<invoke name=|\[TOOL_CALLS]|\[TOOL_REQUEST]"
    r"|<\|(?:python_tag|tool_call\w*)\|?>|<｜(?:DSML|tool▁call)|<\|channel\|>commentary|^```tool_(?:code|call)"
)
_AROUND_JSON = re.compile(r"\s*(?:</?tool_calls?>|\[TOOL_CALLS]|<\|python_tag\|>|[][,;]|\s)*")


def start_of_written_call(text: str, tools: Sequence[ToolSpec]) -> int | None:
    """Returns where the text stops being meant for the person. Markup that it only shows or mentions is no call."""
    if not tools:
        return None
    names = "|".join(re.escape(tool.name) for tool in tools)
    as_json = rf'(?:```(?:json)?\s*)?\[?\s*\{{\s*(?:"type":\s*"function",\s*)?"name":\s*"(?:{names})"'
    as_python = rf"\[?(?:{names})\((?:\w+=.*)?\)]?\s*\Z"
    marked = rf"(?<![ \"'“(])(?:{_MARKUP})|(?:{_MARKUP})(?=\s*[<{{\[\n]|\w+[>\[])"
    pattern = rf"(^{as_json}|\A\s*{as_python}|{marked})|```.*?(?:```|\Z)|`[^`\n]*`"
    return next((found.start() for found in re.finditer(pattern, text, re.DOTALL | re.MULTILINE) if found[1]), None)


def written_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """Returns the calls if the text is nothing but calls in JSON. One that follows other words may be a quotation."""
    calls, rest = list[ToolCall](), text
    while rest := _AROUND_JSON.sub("", rest, count=1):
        try:
            value, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            return ()
        fields: dict[str, Any] = value if isinstance(value, dict) else {}
        arguments = fields.get("arguments", fields.get("parameters"))
        if not (isinstance(arguments, dict) and any(tool.name == fields.get("name") for tool in tools)):
            return ()
        calls.append(ToolCall(id=uuid4().hex[:9], name=fields["name"], arguments=arguments))  # Mistral wants nine.
        rest = rest[end:]
    return tuple(calls)
