"""The replies of cheap and local models, and the proxies in front of dear ones."""

import json
from dataclasses import replace
from typing import Literal

import pytest
from pydantic import BaseModel

from bot.infra.models import ChatMessage, CompletionRequest, ToolSpec, Unsupported
from bot.infra.models.answers import parse_answer
from bot.infra.models.reasoning import answer_alone, answer_so_far
from bot.infra.models.written_calls import start_of_written_call, written_calls
from tests.stand_ins.model import Calls, CutOff, Fail, Slowly, call

TOOLS = [ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {"type": "integer"}}})]
HELLO = CompletionRequest("Be kind.", [ChatMessage(role="user", text="hello")], "ana", "chat", tools=TOOLS)
ADD = '{"name": "add", "arguments": {"a": 2}}'
UNOPENED = "They probably want soft. Or hard? I will say seven.\n</think>\n\nAbout seven minutes."
MENTIONED = "They open with `<think>` and then write their working, which apps hide."
OTHER_TAGS = "<thinking>She kills most plants, so pick a tough one.</thinking>A snake plant."


class Note(BaseModel):
    text: str
    when: str = ""
    kind: Literal["event", "other"] = "other"
    tags: list[str] = []
    replaces: int | None = 0


class Notes(BaseModel):
    notes: list[Note] = []


async def test_a_person_gets_the_answer_alone_and_what_they_asked_for_is_done(talk, model):
    model.chat = [UNOPENED, MENTIONED, OTHER_TAGS]
    assert (await talk("how long do I boil an egg?")).text == "About seven minutes."
    assert (await talk("what tag do reasoning models use?")).text == MENTIONED.replace("`", "")
    assert (await talk("name a good houseplant")).text == "A snake plant."

    rice = {"action": "add", "items": ["rice"], "name": "shopping"}
    model.chat = [f"<tool_call>\n{json.dumps({'name': 'change_list', 'arguments': rice})}\n</tool_call>", "✓"]
    assert "tool_call" not in (await talk("can you put rice on the shopping list please, we ran out")).text
    model.chat = [Calls([("show_lists", {"name": "shopping"})]), "Only rice."]
    assert "rice" in (await talk("anything on my lists today?")).text
    assert "rice" in (await talk("/list shopping")).text


async def test_a_fact_is_learned_from_an_answer_amid_prose_or_in_a_loose_shape(talk, model):
    bees = {"quote": "I keep two beehives in the garden", "text": "Keeps two beehives"}
    model.structured["extract"] = f"Using the form {{quote, text}}, I found:\n{json.dumps({'facts': [bees]})}"
    assert list((await talk(bees["quote"])).facts) == [bees["text"]]
    nights = {"quote": "I work nights at the harbour", "text": "Works nights at the harbour"}
    model.structured["extract"] = {"facts": [nights | {"when": None, "until": None}]}
    assert nights["text"] in (await talk(nights["quote"])).facts
    assert len(model.asked("extract")) == 2


def test_reasoning_is_removed_and_never_shown_while_it_is_written():
    for text in [
        "<think>\nSecret. Hm.\n</think>\n\nSeven. 好的。",
        " <THINKING>Secret `code`.</THINKING><reasoning>Secret.</reasoning>Seven. 好的。",
        "[THINK]Secret.[/THINK]Seven. 好的。",
        "Seven. \n<think>Secret. Hm.</think>\n好的。",
        "<|channel|>analysis<|message|>Secret.<|end|><|start|>assistant"
        "<|channel|>final<|message|>Seven. 好的。<|return|>",
        "<|channel>thought\nSecret.<channel|>Seven. 好的。",
    ]:
        assert answer_alone(text).split() == ["Seven.", "好的。"], text
        assert not any("Secret" in answer_so_far(text[:end]) for end in range(len(text))), text
    assert answer_alone("Secret.</think>Seven.") == "Seven."
    assert answer_alone("<think>Secret.\n\nMore.") == answer_alone("<|channel|>analysis<|message|>Secret.") == ""
    for text in [
        MENTIONED,
        "They write between <think> and </think> tags.",
        'It ends at "</think>", or `</think>`.',
        "Like this:\n```\n<think>\nworking\n</think>\n```\nThat is all.",
        '{"quote": "Hm.<think>no.</think> So.</think>"}',
    ]:
        assert answer_alone(text) == answer_so_far(text) == text


async def test_no_draft_shows_unopened_reasoning_or_a_written_call(opened, model):
    async def drafts_of(models, *pieces):
        drafts = []
        model.chat = [Slowly(*pieces, pause=0, reasoning=None)]
        await models.reply(replace(HELLO, on_text=drafts.append))
        return list(dict.fromkeys(filter(None, drafts)))

    async with opened() as models:
        for _ in range(2):
            assert await drafts_of(models, "Soft? Hard?", "\n</th", "ink>Seven. ", "Go.") == ["Seven. ", "Seven. Go."]
        model.chat = [CutOff("Soft? Hard? Or")]
        assert (await models.reply(HELLO)).line.text == ""
    async with opened() as models:
        assert await drafts_of(models, "One. ", "Two.") == []
        assert await drafts_of(models, "One. ", "Two.") == ["One. ", "One. Two."]
        assert "add" not in str(await drafts_of(models, "Sure.\n", "<tool_call>\n", ADD, "\n</tool_call>"))


def test_a_written_call_is_told_from_a_mention_of_one():
    for text in [f"<tool_call>\n{ADD}\n</tool_call>", f"[TOOL_CALLS][{ADD}]", ADD.replace("arguments", "parameters")]:
        assert [(each.name, each.arguments) for each in written_calls(text, TOOLS)] == [("add", {"a": 2})]
    for text in [
        f"The letter says: <tool_call>{ADD}</tool_call>",
        f"<tool_call>{ADD.replace('add', 'other')}</tool_call>",
        f"<tool_call>{ADD}</tool_call><tool_call>{ADD[:-3]}",
        f"On it.\n```json\n{ADD}\n```",
        "<function=add><parameter=a>2</parameter></function>",
        '<function_calls><invoke name="add">',
        "<｜tool▁calls▁begin｜>add",
        "[add(a=2)]",
    ]:
        assert start_of_written_call(text, TOOLS) is not None and not written_calls(text, TOOLS), text
    for text in [
        "Qwen wraps them in `<tool_call>`, or <tool_call> as I said.",
        f"For example:\n```xml\n<tool_call>{ADD}</tool_call>\n```",
        '{"name": "Ana", "age": 3}',
        "add(2, 3) gives 5",
    ]:
        assert start_of_written_call(text, TOOLS) is None and not written_calls(text, TOOLS), text


async def test_a_call_in_markup_is_asked_for_again_once(opened, model):
    markup = "<function=add><parameter=a>2</parameter></function>"
    model.chat = [markup, call("add", a=2), markup, markup]
    async with opened() as models:
        assert (await models.reply(HELLO)).line.calls[0].arguments == {"a": 2}
        with pytest.raises(Unsupported, match="writes tool calls as text"):
            await models.reply(HELLO)


@pytest.mark.parametrize("streamed", [False, True])
async def test_arguments_may_be_an_object_encoded_twice_or_absent(opened, model, streamed):
    model.chat = [Calls([("add", {"a": 2}), ("add", json.dumps('{"a": 3}')), ("add", None), ("add", "[2]")])]
    async with opened(model_stream=streamed) as models:
        calls = (await models.reply(HELLO)).line.calls
    assert [each.arguments for each in calls] == [{"a": 2}, {"a": 3}, {}, None]


def test_a_loose_answer_is_read_only_where_its_meaning_is_plain():
    for text in [
        'In the form {text, when}:\n```json\n{"notes": [{"text": "5 {ñ]"}]}\n```\nSee [1].',
        "{'notes': [{'text': '5 {ñ]',},], }",
        '{notes: [{text: "5 {ñ]", when: null, kind: "Other", tags: ""}, null]}',
        '{"Notes": {"notes": {"text": "5 {ñ]"}}}',
        '[{"text": "5 {ñ]", "mood": 1}]',
        json.dumps({"notes": json.dumps([{"text": "5 {ñ]"}])}),
    ]:
        assert parse_answer(text, Notes) == Notes(notes=[Note(text="5 {ñ]")]), text
    assert parse_answer('{"text": 5, "tags": "a", "replaces": null}', Note) == Note(text="5", tags=["a"], replaces=None)
    assert parse_answer("{}", Notes) == parse_answer("[]", Notes) == parse_answer('{"notes": null}', Notes) == Notes()
    for text, cause in {
        '{"notes": [{"text": "a"}, {"text": "b': "not finished",
        '{"notes": [{"text": "a"}]': "not finished",
        '{"notes": [{"text": "a"}]} {"notes": [{"text": "b"}]}': "more than one",
        '{"found": ["a"]}': "none of the schema's keys",
        '{"notes": [{"words": "a"}]}': "none of the keys",
        '{"notes": [{"text": "a", "kind": "rumour"}]}': "kind",
        '{"notes": [{"text": null}]}': "text",
        "Nothing.": "no JSON",
    }.items():
        with pytest.raises(ValueError, match=cause):
            parse_answer(text, Notes)


@pytest.mark.parametrize(
    ("name", "has_responses"), [("gpt-6.2-sol", True), ("my-deployment", True), ("gpt-6-luna", False)]
)
async def test_openais_models_take_tools_behind_a_proxy(opened, model, name, has_responses):
    def answer(request):
        if "input" in request:
            return call("add", a=2) if has_responses else Fail(404)
        refusal = Fail(400, "invalid_request_error", "Function tools with reasoning_effort are not supported")
        return call("add", a=2) if request.get("reasoning_effort") == "none" else refusal

    model.default = answer
    async with opened(model=f"openai:{name}") as models:
        await models.reply(HELLO)
        model.requests.clear()
        assert (await models.reply(HELLO)).line.calls[0].arguments == {"a": 2}
    [request] = model.requests
    assert not has_responses or (request["store"], request["reasoning"]["effort"]) == (False, "low")
