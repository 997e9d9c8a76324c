"""The JSON schema of a structured answer, in the small form that every provider's strict mode compiles."""

from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

ONLY_JSON = "Answer with one JSON object alone, which fits this schema: "
_KEPT = ("type", "enum", "description")


@cache
def strict_schema(answer: type[BaseModel]) -> Schema:
    """Every field is required, since each optional one doubles a grammar. Limits are checked on the answer instead."""
    schema = answer.model_json_schema()
    return _strict(schema, schema.get("$defs", {}))


def _strict(schema: Schema, definitions: Schema) -> Schema:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    strict = {key: schema[key] for key in _KEPT if key in schema}
    if "anyOf" in schema:
        strict["anyOf"] = [_strict(option, definitions) for option in schema["anyOf"]]
    if "items" in schema:
        strict["items"] = _strict(schema["items"], definitions)
    if "properties" in schema:
        properties = {name: _strict(each, definitions) for name, each in schema["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict
