"""What a request asks for so as to cost little: its model, effort, output limit and cache marks."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

from bot.infra.errors import SetupError
from bot.infra.models import ChatMessage, CompletionRequest, ToolSpec
from bot.infra.models.choice import cheap_choice
from bot.infra.settings import Settings, parse_settings
from tests.stand_ins.model import CutOff, Fail, call

SONNET, SOL, FLASH = "anthropic:claude-sonnet-5-5", "openai:gpt-6.2-sol", "google:gemini-3.8-flash"
AUTO, ROUTED_SOL = "openrouter:openrouter/auto", "openrouter:openai/gpt-6.2-sol"  # Neither has a listed price.
WITH_MARKS = [SONNET, SOL, AUTO, "openrouter:anthropic/claude-sonnet-5.5", ROUTED_SOL]
TOOLS = [ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {"type": "integer"}}})]
INSTRUCTIONS = "Be kind. " * 2000


class Notes(BaseModel):
    notes: list[str] = []


def said(text, role="user", **fields):
    return ChatMessage(role=role, text=text, **fields)


def chat(*lines):
    return CompletionRequest(INSTRUCTIONS, lines or [said("hello")], "ana", "chat", tools=TOOLS)


def ask(models, purpose, text="I keep bees"):
    return models.ask(INSTRUCTIONS, text, Notes, purpose=purpose, person="ana")


def asked_for(request):
    """Returns a request's model, effort and output limit, in any provider's form."""
    config = request.get("generationConfig", {})
    effort = request.get("reasoning_effort") or config.get("thinkingConfig", {}).get("thinking_level")
    effort = effort or (request.get("reasoning") or request.get("output_config", {})).get("effort")
    if request.get("thinking", {}).get("type") == "disabled":
        effort = "none"
    limit = next(filter(None, map(request.get, ["max_tokens", "max_completion_tokens", "max_output_tokens"])), None)
    return request["model"], effort and effort.lower(), limit or config.get("maxOutputTokens")


@pytest.mark.parametrize(
    ("main", "cheap", "low", "off"),
    [
        (SONNET, "claude-haiku-5-5", "low", "none"),
        (SOL, "gpt-6-luna", "low", "none"),
        (FLASH, "gemini-3.1-flash-lite", None, None),  # It does not reason unless it is asked to.
        (AUTO, "anthropic/claude-haiku-5.5", "low", "none"),
    ],
)
async def test_background_work_is_cheap_and_safety_checks_are_not(at_provider, model, main, cheap, low, off):
    model.default, name = "{}", main.partition(":")[2]
    async with at_provider(main) as models:
        await models.reply(chat())
        for purpose in ("extract", "summarise", "check_request", "judge_repeats"):
            assert await ask(models, purpose) == Notes()
    assert list(map(asked_for, model.requests)) == [
        (name, "low", 16_000),
        (cheap, low, 16_000),
        (cheap, off, 4_000),
        (name, None, 16_000),
        (name, None, 16_000),
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": SOL, "model_url": "http://proxy.test/v1"},
        {"model": SOL, "memory_model": SOL},
        {"model": "ollama:qwen3"},
        {"model": "deepseek:deepseek-flash"},
        {"model": "google:gemini-2.5-flash-lite"},
        {"model": "openrouter:mistralai/mistral-large"},
        {"model": "openrouter:openai/gpt-oss-120b:free"},
    ],
)
def test_no_cheap_model_is_chosen_where_it_might_be_missing_dearer_or_unwanted(settings):
    assert cheap_choice(Settings(**settings)) is None


@pytest.mark.parametrize("refusal", [Fail(404, "model_not_found"), Fail(403, "model_not_allowed")])
async def test_a_key_that_cannot_use_the_cheap_model_still_learns(at_provider, model, clock, refusal):
    model.default = model.structured["extract"] = lambda request: (
        refusal if "luna" in request["model"] else {"notes": ["bees"]}
    )
    async with at_provider(SOL) as models:
        assert await ask(models, "extract") == Notes(notes=["bees"])
        assert "gpt-6-luna failed" in str(await models.rejections.recent()) and models.outage is None
        model.requests.clear()
        model.structured["extract"] = {}
        await ask(models, "extract")
        clock.advance(timedelta(minutes=11))
        await ask(models, "extract")
    assert [request["model"] for request in model.requests] == ["gpt-6.2-sol", "gpt-6-luna"]


async def test_the_owner_sets_efforts_and_limits_for_a_purpose_or_a_group(opened, model):
    efforts, limits = " High ; background = off, judge: default,", {"background": 2000, "Judge": "3000"}
    async with opened(model_effort=efforts, model_output_tokens=limits) as models:
        await models.reply(chat())
        await ask(models, "extract")
        await ask(models, "judge")
    assert list(map(asked_for, model.requests)) == [("x", "high", 16_000), ("x", "none", 2000), ("x", None, 3000)]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("EFFORT", "hihg", "'hihg' is not an effort; use off, low"),
        ("EFFORT", "chatt=low", "'chatt' is not a purpose; use one of all, background, chat"),
        ("EFFORT", "chat=low,chat=high", "two values for 'chat'"),
        ("EFFORT", "chat=low extract=off", "is not an effort"),
        ("OUTPUT_TOKENS", "chat=8,000", "'8' must be a whole number of at least 1000"),
        ("OUTPUT_TOKENS", "8,000", "commas go only between purposes"),
        ("OUTPUT_TOKENS", "chat=8.000", "must be a whole number"),
    ],
)
def test_a_wrong_effort_or_limit_is_explained(name, value, cause):
    with pytest.raises(SetupError, match=f"KITH_MODEL_{name} is wrong: .*{cause}"):
        parse_settings({f"KITH_MODEL_{name}": value})


@pytest.mark.parametrize("option", ["reasoning_effort", "max_completion_tokens"])
async def test_an_option_that_a_server_refuses_is_left_out_from_then_on(opened, model, option):
    refusal = Fail(400, "invalid_request_error", "Invalid parameters")
    model.default = model.structured["extract"] = lambda request: refusal if option in request else {"notes": ["bees"]}
    async with opened() as models:
        assert await ask(models, "extract") == Notes(notes=["bees"])
        model.requests.clear()
        assert await ask(models, "extract") == Notes(notes=["bees"])
    [request] = model.requests
    assert len(request.keys() & {"reasoning_effort", "max_completion_tokens", "response_format"}) == 2


async def test_a_limit_that_does_not_fit_a_small_context_is_left_out(opened, model):
    words = "This model's maximum context length is 8192 tokens. However, you requested 16000 in the completion."
    model.default = lambda request: Fail(400, message=words) if "max_completion_tokens" in request else "Here."
    async with opened() as models:
        assert (await models.reply(chat())).line.text == "Here."


@pytest.mark.parametrize("name", [SONNET, SOL, FLASH, AUTO])
async def test_no_part_of_a_cut_off_answer_is_used(at_provider, model, name):
    model.structured = dict.fromkeys(["extract", "structured"], CutOff('{"notes": ["bees"]} {"notes": ["hens", "du'))
    async with at_provider(name) as models:
        assert await ask(models, "extract") is None and len(model.requests) == 1
        assert "extract: the answer was cut off; raise KITH_MODEL_OUTPUT" in str(await models.rejections.recent())


async def test_a_model_that_reasons_up_to_the_limit_gets_more_room_once(opened, model):
    model.structured["judge"] = [CutOff(""), {"notes": ["bees"]}]
    async with opened() as models:
        assert await ask(models, "judge") == Notes(notes=["bees"])
    assert [asked_for(request)[2] for request in model.requests] == [4_000, 16_000]


@pytest.mark.parametrize("name", [*WITH_MARKS, FLASH])
async def test_each_turn_reads_the_earlier_ones_from_the_cache_until_it_expires(at_provider, model, clock, name):
    history, spends = [], []
    async with at_provider(name) as models:
        for number, minutes in enumerate([0, 4, 4, 4, 4, 31]):
            clock.advance(timedelta(minutes=minutes))
            window = [*history[:-1], *(line.model_copy(update={"ends_prefix": True}) for line in history[-1:])]
            message = said(f"Message {number}. " * 200)
            spends.append((await models.reply(chat(*window, said(f"Note {number}. " * 500), message))).spend)
            history += [message, said("Noted.", "assistant"), *[said("overheard")] * (number % 2)]
    read = [spend.cached_tokens for spend in spends]
    assert read[0] == read[5] == 0 and 4400 < read[1] < read[3] - 400 < read[4] - 800
    assert read == [request.usage.read for request in model.requests]
    assert all(usage.tokens - usage.read - usage.written > 1000 for usage in (each.usage for each in model.requests))
    assert spends[4].cost is None if name in (AUTO, ROUTED_SOL) else spends[4].cost < spends[5].cost / 2


@pytest.mark.parametrize("name", WITH_MARKS)
async def test_the_steps_of_a_long_task_read_each_other_from_the_cache(at_provider, model, name):
    model.default, lines = call("add", a=1), [said("Add them all.")]
    async with at_provider(name) as models:
        for _ in range(5):
            asked = (await models.reply(chat(*lines))).line
            lines += [asked, said("A long result. " * 400, "tool", calls=asked.calls)]
    last = model.requests[-1].usage
    assert last.tokens - last.read < 1700


@pytest.mark.parametrize("name", WITH_MARKS)
async def test_background_prompts_are_cached_only_while_they_come_often(at_provider, model, clock, name):
    async with at_provider(name) as models:
        for number, minutes in enumerate([0, 40, 2, 2]):
            clock.advance(timedelta(minutes=minutes))
            await ask(models, "extract", f"Line {number}. " * 500)
    rare, also_rare, second, third = (request.usage for request in model.requests)
    assert rare.written == also_rare.written == third.written == 0
    assert second.written == third.read and 4400 < third.read < third.tokens - 900
