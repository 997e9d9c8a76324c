"""A tool's schema in the part of JSON Schema that every provider takes.

It only guides the model. The arguments are checked against the tool's own schema, so whatever is left out still binds.
"""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from bot.infra.models.schemas import Schema

_KEPT: dict[str, dict[str, Any]] = {
    "string": {"minLength": int, "maxLength": int, "pattern": str},
    "integer": {"minimum": int, "maximum": int},
    "number": {"minimum": int | float, "maximum": int | float},
    "boolean": {},
    "array": {"minItems": int, "maxItems": int},
    "object": {},
}
_TOLD_IN_WORDS = ("format", "enum", "default", "exclusiveMinimum", "exclusiveMaximum", "additionalProperties")
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MOST_REFERENCES = 200  # Definitions that use each other can grow without end when they are written out.


def portable_schema(schema: Schema) -> Schema:
    """Returns one plain object. Providers refuse a choice at the root, so it has the arguments of every option."""
    root = _Simplifier(schema).simplify(schema, ())
    options = [option for option in root.get("anyOf", [root]) if "properties" in option]
    forms: dict[str, list[Schema]] = {}
    for option in options:
        for name, form in option["properties"].items():
            forms.setdefault(name, []).append(form)
    names = portable_names(forms)
    portable: Schema = {"type": "object", "properties": {names[name]: _any_of(each) for name, each in forms.items()}}
    needs = [[names[name] for name in option.get("required", ())] for option in options]
    if required := [name for name in portable["properties"] if all(name in each for each in needs)]:
        portable["required"] = required
    if any(set(each) != set(required) for each in needs):
        portable["description"] = f"Give one of these sets: {'; '.join(', '.join(each) or 'none' for each in needs)}"
    return portable


def portable_names(arguments: Mapping[str, object]) -> dict[str, str]:
    """Maps each argument's name to one that Anthropic and Gemini take, such as `$filter` to `_filter`."""
    names: dict[str, str] = {}
    for name in arguments:
        portable = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:60] or "_"
        is_taken = portable != name and (portable in arguments or portable in names.values())
        names[name] = f"{portable}_{len(names)}" if is_taken else portable
    return names


def with_own_names(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Undoes the renaming in a call's arguments."""
    root = _Simplifier(schema).simplify(schema, ())
    given = {name: None for option in root.get("anyOf", [root]) for name in option.get("properties", ())}
    own = {portable: name for name, portable in portable_names(given).items()}
    return {own.get(name, name): value for name, value in arguments.items()}


class _Simplifier:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references_left = _MOST_REFERENCES

    def simplify(self, given: object, inside: tuple[str, ...]) -> Schema:
        schema, inside = self._written_out(given, inside)
        words = {"description": text} if isinstance(text := schema.get("description"), str) and text else {}
        if options := _list(schema.pop("anyOf", None)) or _list(schema.pop("oneOf", None)):
            shared = {key: value for key, value in schema.items() if key != "description"}
            wanted = [option for option in options if not (isinstance(option, dict) and option.get("type") == "null")]
            return _any_of([self.simplify({"allOf": [shared, each]}, inside) for each in wanted or [{}]]) | words
        if "const" in schema:
            schema["enum"] = [schema["const"]]
        return _any_of([self._of_type(kind, schema, inside) for kind in _types(schema)]) | _described(schema, words)

    def _of_type(self, kind: str, schema: Schema, inside: tuple[str, ...]) -> Schema:
        plain: Schema = {"type": kind}
        plain |= {key: schema[key] for key, form in _KEPT[kind].items() if isinstance(schema.get(key), form)}
        if kind == "string" and (values := [each for each in _list(schema.get("enum")) if isinstance(each, str)]):
            plain |= {"enum": values} if all(values) else {}  # Gemini refuses an empty one.
        if kind == "array":
            items = schema.get("items")
            members = _list(schema.get("prefixItems")) or _list(items) or [items]
            plain["items"] = _any_of([self.simplify(member, inside) for member in members])
        if kind == "object" and isinstance(fields := schema.get("properties"), dict):
            plain["properties"] = {name: self.simplify(field, inside) for name, field in fields.items()}
            if required := [name for name in fields if name in _list(schema.get("required"))]:
                plain["required"] = required
        return plain

    def _written_out(self, given: object, inside: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """Merges a schema with what it refers to and with its `allOf`. A definition within itself is any object."""
        schema = dict(given) if isinstance(given, dict) else {}
        parts, entered = _list(schema.pop("allOf", None)), inside
        if isinstance(reference := schema.pop("$ref", None), str):
            self._references_left -= 1
            is_endless = reference in inside or self._references_left < 0
            parts = [{"type": "object"} if is_endless else self._definition(reference), *parts]
            inside = entered = (*inside, reference)
        merged: Schema = {}
        for part, within in [*(self._written_out(part, inside) for part in parts), (schema, inside)]:
            both = {}
            if isinstance(merged.get("properties"), dict) and isinstance(part.get("properties"), dict):
                old, new = merged["properties"], part["properties"]
                shared = {name: {"allOf": [old[name], new[name]]} for name in old.keys() & new.keys()}
                both["properties"] = old | new | shared
            merged |= part | both | {"required": _list(merged.get("required")) + _list(part.get("required"))}
            entered += within[len(inside) :]
        return merged, entered

    def _definition(self, reference: str) -> object:
        node: Any = self._root if reference.startswith("#") else None
        for step in unquote(reference).split("/")[1:]:
            members = dict(zip(map(str, range(len(node))), node, strict=True)) if isinstance(node, list) else node
            node = members.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
        return node


def _types(schema: Schema) -> list[str]:
    """A value that may be null is simply left out, and one that may be anything is asked for as a plain value."""
    given = schema.get("type")
    if named := [kind for kind in _KEPT if kind in (_list(given) or [given])]:
        return named
    if values := [each for each in _list(schema.get("enum")) if each is not None]:
        return [_TYPES.get(type(each), "string") for each in values]
    if "properties" in schema:
        return ["object"]
    return ["array"] if schema.keys() & {"items", "prefixItems"} else ["string", "number", "boolean", "object"]


def _described(schema: Schema, words: Schema) -> Schema:
    """Puts the keywords that some provider refuses into the description."""
    told = {key: schema[key] for key in _TOLD_IN_WORDS if schema.get(key) not in (None, False, {})}
    if all(each is None or (each and isinstance(each, str)) for each in _list(told.get("enum"))):
        told.pop("enum", None)
    notes = [f"{key}: {each if isinstance(each, str) else json.dumps(each)}" for key, each in told.items()]
    return {"description": f"{words.get('description', '')} ({', '.join(notes)})".lstrip()} if notes else words


def _any_of(options: list[Schema]) -> Schema:
    distinct: list[Schema] = []
    for option in (each for given in options for each in given.get("anyOf", [given])):
        if option not in distinct:
            distinct.append(option)
    if len(options) == 1 or all(option == options[0] for option in options):
        return options[0]
    if all(option.keys() == {"type", "enum"} for option in distinct):
        return {"type": "string", "enum": list(dict.fromkeys(each for option in distinct for each in option["enum"]))}
    return {"anyOf": distinct}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
