"""Reads a structured answer as cheap models write it: amid prose, in faulty JSON, or in a slightly wrong shape."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import json_repair
from pydantic import BaseModel

from bot.infra.models.schemas import Schema, strict_schema

Answer = TypeVar("Answer", bound=BaseModel)

_START = re.compile(r"""\{\s*(?:["'“}]|//|\w+\s*:)|\[\s*\{|^\[""", re.MULTILINE)
_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]|\\.)*"?|(?<![\w'])'(?:[^'\\\n]|\\.)*'(?=\s*[:,\]}])|[][{}]""", re.DOTALL)


def parse_answer(text: str, answer: type[Answer]) -> Answer:
    """Raises `ValueError`. JSON that stops early is never completed, since the missing part would be lost unseen."""
    schema = strict_schema(answer)
    values = [_load(each) for each in _json_texts(text)]
    found = [each for value in values if (each := _answer_in(value, schema)) is not None]
    if not found and values in ([{}], [[]]):
        found = [{}]
    if not found:
        raise ValueError("it has none of the schema's keys" if values else "it holds no JSON object")
    if any(each != found[0] for each in found):
        raise ValueError("it holds more than one answer")
    return answer.model_validate_json(json.dumps(_fitted(found[0], schema), ensure_ascii=False))


def _json_texts(text: str) -> Iterator[str]:
    position = 0
    while start := _START.search(text, position):
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, start.start()):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if not depth:
                break
        else:
            raise ValueError("its JSON is not finished")
        position = token.end()
        yield text[start.start() : position]


def _load(text: str) -> Any:
    try:
        return json_repair.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _answer_in(value: Any, schema: Schema) -> dict[str, Any] | None:
    """With a default for every field any object would pass for "nothing found", so one of the keys must be there."""
    fields = schema["properties"]
    if isinstance(value, dict):
        if value.keys() & fields.keys():
            return value
        inner = next(iter(value.values())) if len(value) == 1 else None  # Some models put it under the schema's name.
        return _answer_in(inner, schema) if isinstance(inner, dict) else None
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        if len(value) == 1 and (wrapped := _answer_in(value[0], schema)):
            return wrapped
        if [field.get("type") for field in fields.values()] == ["array"]:
            return dict.fromkeys(fields, value)
    return None


def _fitted(value: Any, schema: Schema) -> Any:
    """Changes the form of a value where its meaning is plain. Anything else is left for validation to refuse."""
    if value is None:
        return None
    options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    if len(options) != 1:
        return value
    schema, kind = options[0], options[0].get("type")
    if kind in ("array", "object") and isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            value = json.loads(value)
    if kind == "array":
        items = value if isinstance(value, list) else [value] * (value not in ("", {}))
        return [_fitted(item, schema.get("items", {})) for item in items if item is not None]
    if "properties" in schema and isinstance(value, dict):
        fields = schema["properties"]
        if value and not value.keys() & fields.keys():
            raise ValueError(f"one of its objects has none of the keys {', '.join(fields)}")
        # A null stands for a field that was left out, unless the field may be null.
        return {
            name: _fitted(each, fields[name])
            for name, each in value.items()
            if name in fields and (each is not None or {"type": "null"} in fields[name].get("anyOf", ()))
        }
    if "enum" in schema and isinstance(value, str):
        return next((each for each in schema["enum"] if str(each).casefold() == value.strip().casefold()), value)
    if kind == "string" and isinstance(value, int | float):
        return json.dumps(value)
    return value
