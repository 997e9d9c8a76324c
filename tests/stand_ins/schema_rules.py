"""What each provider refuses in a schema, from its documentation and its error messages."""

import re

from jsonschema import Draft202012Validator

_COMBINATORS = {"anyOf", "oneOf", "allOf", "not"}
_NOT_IN_STRICT_MODES = {"oneOf", "allOf", "not", "if", "prefixItems", "patternProperties", "dependentRequired"}
_NOT_FOR_CLAUDE = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}
# OpenRouter gives Gemini a tool's schema as the subset of OpenAPI that has these keywords.
_FOR_GEMINI = {"type", "format", "title", "description", "nullable", "enum", "items", "properties", "required", "anyOf"}
_FOR_GEMINI |= {"default", "minimum", "maximum", "minLength", "maxLength", "pattern", "minItems", "maxItems"}


def tool_problems(provider, name, schema):
    rules = {
        "is not valid JSON Schema": not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema),
        "has a wrong name": not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII),
        "is not an object": schema.get("type") != "object",
        "has a choice at its root": schema.keys() & _COMBINATORS,
    }
    nodes = [node for node, _ in _nodes(schema)]
    if provider == "anthropic":
        names = schema.get("properties", ())
        rules["has a wrong argument name"] = not all(re.fullmatch(r"[\w.-]{1,64}", each, re.ASCII) for each in names)
    else:
        rules["has an array without items"] = any(node.get("type") == "array" and "items" not in node for node in nodes)
    if provider == "google":
        rules["has a wrong name"] |= not re.match("[A-Za-z_]", name)
        rules |= {
            "has an unknown keyword": any(node.keys() - _FOR_GEMINI for node in nodes),
            "has a value without one type": not all(isinstance(n.get("type"), str) or "anyOf" in n for n in nodes),
            "has an enum of other than words": any(
                not (each and isinstance(each, str)) for node in nodes for each in node.get("enum", ())
            ),
            "has an unknown format": any(node.get("format", "enum") not in ("enum", "date-time") for node in nodes),
            "requires what it lacks": any(set(n.get("required", ())) - n.get("properties", {}).keys() for n in nodes),
        }
    return [f"{name} {problem}" for problem, is_broken in rules.items() if is_broken]


def answer_problems(provider, name, schema):
    nodes, depths = zip(*_nodes(schema), strict=True)
    typed = {"type", "anyOf", "$ref", *["enum"] * (provider == "anthropic")}
    objects = [node for node in nodes if node.get("type") == "object"]
    optional = sum(len(node.get("properties", {}).keys() - set(node.get("required", ()))) for node in objects)
    rules = {
        "is not an object": schema.get("type") != "object" or schema.keys() & _COMBINATORS,
        "has an unknown keyword": any(node.keys() & _NOT_IN_STRICT_MODES for node in nodes),
        "has a value without a type": not all(node.keys() & typed for node in nodes),
        "has an array without items": any(node.get("type") == "array" and "items" not in node for node in nodes),
    }
    if provider != "google":
        rules["has an open object"] = any(node.get("additionalProperties") is not False for node in objects)
    if provider == "openai":
        rules |= {"has an optional field": optional, "is too deep": max(depths) > 10}
    if provider == "anthropic":
        rules |= {
            "has too many optional fields": optional > 24,
            "has too many unions": sum("anyOf" in node or isinstance(node.get("type"), list) for node in nodes) > 16,
            "has a limit": any(node.keys() & _NOT_FOR_CLAUDE for node in nodes),
            "has a type beside a choice": any({"anyOf", "type"} <= node.keys() for node in nodes),
        }
    return [f"{name} {problem}" for problem, is_broken in rules.items() if is_broken]


def _nodes(schema, depth=1):
    schema = schema if isinstance(schema, dict) else {}
    yield schema, depth
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    children += [each for key in ("anyOf", "oneOf", "allOf", "prefixItems") for each in schema.get(key, ())]
    for child in [*children, *([schema["items"]] if "items" in schema else [])]:
        yield from _nodes(child, depth + 1)
