"""Turns what an MCP server returns into text for the model. Whatever cannot be shown is named."""

import base64
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from bot.infra.decoding import decode

if TYPE_CHECKING:
    from mcp import types

_NOTHING = "The tool ran, and returned nothing."


def result_text(result: "types.CallToolResult") -> str:
    structured = "" if result.structured_content is None else _as_json(result.structured_content)
    parts = [part for part in result.content if not (part.type == "text" and _is_in(part.text, structured))]
    return "\n".join(filter(None, [structured, *map(_part_text, parts)])) or _NOTHING


def resource_text(resource: "types.TextResourceContents | types.BlobResourceContents") -> str:
    if (text := getattr(resource, "text", None)) is None and (resource.mime_type or "").startswith("text/"):
        text = decode(base64.b64decode(getattr(resource, "blob", "")))
    if text is None:
        return f"[Resource {resource.uri}: a file of type {resource.mime_type or 'unknown'}, which you cannot be shown]"
    return f"[Resource {resource.uri}]\n{text}"


def _part_text(part: "types.ContentBlock") -> str:
    if part.type == "text":
        return part.text
    if part.type == "resource":
        return resource_text(part.resource)
    if part.type == "resource_link":
        about = "; ".join(filter(None, [part.title or part.name, part.description, part.mime_type]))
        return f"[Link to the resource {part.uri}: {about}]"
    return f"[An {part.type} of type {part.mime_type}, which you cannot be shown]"


def _is_in(text: str, structured: str) -> bool:
    """Servers repeat structured content as text for older clients, and the model need not pay for it twice."""
    value: Any = text
    with suppress(ValueError):
        value = json.loads(text)
    return _as_json(value) in structured or _as_json(text) in structured


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
