"""Turns Kith's transcript into pydantic-ai's messages, and a response back."""

import json
from collections.abc import Collection, Sequence

from pydantic_ai import messages as wire

from bot.infra.models.exchange import ChatMessage, ToolCall, ToolSpec
from bot.infra.models.reasoning import answer_alone
from bot.infra.models.tool_schemas import with_own_names
from bot.infra.models.written_calls import written_calls


def to_provider_messages(lines: Sequence[ChatMessage], marked: Collection[int]) -> list[wire.ModelMessage]:
    """The lines whose positions are in `marked` get a cache mark."""
    messages: list[wire.ModelMessage] = []
    for position, line in enumerate(lines):
        if line.role == "assistant":
            messages.append(line.original or _response(line))
        elif messages and isinstance(messages[-1], wire.ModelRequest):
            messages[-1].parts = [*messages[-1].parts, _part(line, position in marked)]
        else:
            messages.append(wire.ModelRequest([_part(line, position in marked)]))
    return messages


def _part(line: ChatMessage, is_marked: bool) -> wire.ModelRequestPart:
    if line.role == "tool":
        return wire.ToolReturnPart(line.calls[0].name, line.text, line.calls[0].id)
    images = [wire.BinaryContent(image.content, media_type=image.media_type) for image in line.images]
    more: list[wire.UserContent] = [*images, wire.CachePoint()] if is_marked else [*images]
    return wire.UserPromptPart([line.text, *more] if more else line.text)


def _response(line: ChatMessage) -> wire.ModelResponse:
    calls = [wire.ToolCallPart(call.name, call.arguments or {}, call.id) for call in line.calls]
    return wire.ModelResponse([wire.TextPart(line.text), *calls] if line.text else calls)


def to_chat_message(response: wire.ModelResponse, tools: Sequence[ToolSpec]) -> ChatMessage:
    text, original = answer_alone(response.text or ""), response
    calls = [
        ToolCall(id=call.tool_call_id, name=call.tool_name, arguments=_arguments(call)) for call in response.tool_calls
    ]
    if response.finish_reason == "length":
        for call in calls[-1:]:
            call.arguments = None  # Anthropic gives the arguments that were written before the cut as if whole.
    elif not calls and (calls := list(written_calls(text, tools))):
        text, original = "", _response(ChatMessage(role="assistant", calls=tuple(calls)))
    schemas = {tool.name: tool.parameters for tool in tools}
    for call in calls:
        if call.arguments and call.name in schemas:
            call.arguments = with_own_names(call.arguments, schemas[call.name])
    return ChatMessage(role="assistant", text=text, calls=tuple(calls), original=original)


def _arguments(call: wire.ToolCallPart) -> dict[str, object] | None:
    arguments: object = call.args or {}
    try:
        while isinstance(arguments, str):  # Some servers encode them twice.
            arguments = json.loads(arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None
