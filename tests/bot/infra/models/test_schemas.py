"""Every schema, as each provider's SDK sends it, against that provider's rules."""

import ast
import importlib
from pathlib import Path

from jsonschema import Draft202012Validator

import bot
from bot.core.tools import ToolInput, schema_of
from bot.features.mcp.models import ServerConfig
from bot.features.mcp.service import McpConnection
from bot.infra.models import ChatMessage, CompletionRequest, ToolSpec
from bot.infra.models.reader import full
from bot.infra.models.tool_schemas import portable_schema
from bot.runtime.agent.toolbox import Toolbox
from tests.stand_ins.model import call
from tests.stand_ins.schema_rules import answer_problems, tool_problems

MODELS = {
    "anthropic:claude-sonnet-5-5": "anthropic",
    "openai:gpt-6.2-sol": "openai",
    "google:gemini-3.8-flash": "google",
    "openrouter:google/gemini-3.8-flash": "google",
}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def having(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


# Each of these is written as some MCP server writes it, and comes with arguments that fit it.
AWKWARD = {
    "any_of": ({"anyOf": [having(["id"], id=NUMBER), having(["name"], name=TEXT)]}, {"name": "Zoë"}),
    "one_of": (having(id=NUMBER, name=TEXT) | {"oneOf": [{"required": ["id"]}, {"required": ["name"]}]}, {"id": 1}),
    "all_of": (
        {"allOf": [having(["a"], a=TEXT), {"$ref": "#/definitions/B"}], "definitions": {"B": having(b=TEXT)}},
        {"a": "", "b": ""},
    ),
    "tree": (
        {"$ref": "#/$defs/T", "$defs": {"T": having(kids={"type": "array", "items": {"$ref": "#/$defs/T"}})}},
        {"kids": [{"kids": []}]},
    ),
    "tuples": (
        having(new={"type": "array", "prefixItems": [TEXT, NUMBER]}, old={"items": [TEXT]}, any={"type": "array"}),
        {"new": ["a", 1], "old": ["a"], "any": [2]},
    ),
    "choices": (
        having(n={"enum": [1, 2]}, c={"const": "x"}, e={"enum": ["", "a"]}, t={"type": ["string", "integer", "null"]}),
        {"n": 2, "c": "x", "e": "", "t": 1},
    ),
    "draft_4": (
        having(["gone"], n={"type": "number", "minimum": 0, "exclusiveMinimum": True, "required": True}, x=True),
        {"n": 0.5, "x": {}},
    ),
    "pointers": (
        having(a={"type": "string", "format": "uri"}, b={"$ref": "#/properties/a"}, c={"$ref": "other.json"}),
        {"b": "x", "c": 1},
    ),
    "odd_names": (
        having(["$filter"], **{"$filter": TEXT, "_filter": TEXT, "page[size]": NUMBER}),
        {"_filter_0": "x", "_filter": "y", "page_size_": 5},
    ),
    "nothing": ({}, {}),
}


def classes_given_to(function, position):
    """Returns the classes that Kith's source names at this position, in calls whose name ends with `function`."""
    root, found = Path(bot.__file__).parent, []
    for path in sorted(root.rglob("*.py")):
        if f"{function}(" in (source := path.read_text(encoding="utf-8")):
            module = importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(function):
                    found += [getattr(module, ast.unparse(each), None) for each in node.args[position : position + 1]]
    return [each for each in found if isinstance(each, type)]


def sent_tools(request):
    for tool in request["tools"]:
        for each in tool.get("functionDeclarations") or [tool.get("function", tool)]:
            keys = ("parameters", "input_schema", "parameters_json_schema", "parametersJsonSchema")
            yield each["name"], next(each[key] for key in keys if key in each)


def sent_answer(request):
    named = request.get("response_format", {}).get("json_schema") or request.get("text", {}).get("format")
    named = named or request.get("output_config", {}).get("format")
    return named["schema"] if named else request["generationConfig"]["responseJsonSchema"]


async def test_no_provider_would_refuse_any_schema(talk, model, at_provider):
    await talk("/help")
    toolbox, user = talk.kith.get(Toolbox), await talk.context()
    own = {tool.name: tool.spec for tool in [*toolbox.usual_tools(user), *toolbox.permitted(user)]}
    # Some tools are offered only in a room, to an owner or with a setting, so each tool's input is sent as well.
    inputs = [ToolSpec(f"input_{n}", "", schema_of(each)) for n, each in enumerate(subclasses(ToolInput))]
    server = McpConnection("1password", ServerConfig(command="unused"), Path())
    remote = [server._tool(name, "", schema, None) for name, (schema, _) in AWKWARD.items()]
    tools = [*own.values(), *inputs, *(tool.spec for tool in remote)]
    topics = classes_given_to("ReadingTopic", 1)
    fullest_reading = full._joined(full.Extraction, *topics, full.Summaries)
    answers = {*classes_given_to("models.ask", 2), *classes_given_to("self._ask", 2), fullest_reading}
    assert len(inputs) >= len(own) > 40 and len(answers) > 12 and topics

    problems, model.default = [], "{}"
    for name, provider in MODELS.items():
        async with at_provider(name) as models:
            await models.reply(CompletionRequest("Hi.", [ChatMessage(role="user", text="hi")], "", "chat", tools))
            sent = dict(sent_tools(model.requests[-1]))
            assert len(sent) == len(tools)
            problems += [(name, each) for tool in sent.items() for each in tool_problems(provider, *tool)]
            for answer in answers:
                await models.ask("Hi.", "hi", answer, purpose="time", person="")
                schema = sent_answer(model.requests[-1])
                problems += [(name, each) for each in answer_problems(provider, answer.__name__, schema)]
    assert problems == []


def subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *subclasses(child))]


def test_the_rules_refuse_the_same_schemas_as_they_were_written():
    for name, (schema, _) in AWKWARD.items():
        assert any(tool_problems(provider, name, schema) for provider in MODELS.values()), name
    assert "t has a choice at its root" in tool_problems("anthropic", "t", AWKWARD["one_of"][0])
    assert "t has an array without items" in tool_problems("google", "t", AWKWARD["tuples"][0])
    assert tool_problems("google", "1password_find", having()) == ["1password_find has a wrong name"]
    assert answer_problems("openai", "a", having(a=TEXT)) == ["a has an open object", "a has an optional field"]
    assert "a has a limit" in answer_problems("anthropic", "a", having(n=NUMBER | {"minimum": 1}))


def test_a_simplified_schema_still_names_and_allows_the_arguments():
    for name, (schema, arguments) in AWKWARD.items():
        portable = portable_schema(schema)
        assert Draft202012Validator(portable).is_valid(arguments), name
        assert arguments.keys() <= portable["properties"].keys(), name
    assert portable_schema(AWKWARD["one_of"][0])["description"] == "Give one of these sets: id; name"
    assert portable_schema(AWKWARD["choices"][0])["properties"]["n"] == NUMBER | {"description": "(enum: [1, 2])"}


async def test_a_renamed_argument_gets_its_own_name_back(opened, model):
    schema, arguments = AWKWARD["odd_names"]
    model.chat, tools = [call("find", **arguments)], [ToolSpec("find", "", schema)]
    async with opened() as models:
        reply = await models.reply(CompletionRequest("", [ChatMessage(role="user", text="hi")], "", "chat", tools))
    assert reply.line.calls[0].arguments == {"$filter": "x", "_filter": "y", "page[size]": 5}
