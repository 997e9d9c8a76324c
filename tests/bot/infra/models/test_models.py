from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import BaseModel

from bot.infra.errors import SetupError
from bot.infra.models import (
    BudgetSpent,
    ChatMessage,
    CompletionRequest,
    Declined,
    Image,
    NoModel,
    Outage,
    Tier,
    TooLong,
    ToolSpec,
)
from bot.infra.models.choice import main_choice
from bot.infra.settings import PROVIDERS, Settings
from tests.stand_ins.model import Calls, Fail, Refusal, call

TOOL = ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {"type": "integer"}}})
HELLO = CompletionRequest("Be kind.", [ChatMessage(role="user", text="hello")], "ana", "chat", tools=[TOOL])


class Count(BaseModel):
    kids: int


@pytest.fixture(params=["openai", "openai streamed", "openai responses", "anthropic", "anthropic streamed", "google"])
async def models(request, opened, model, monkeypatch):
    settings = {"model_stream": "streamed" in request.param}
    if request.param not in ("openai", "openai streamed"):
        provider = request.param.split()[0]
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.root)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", model.root)
        monkeypatch.setattr("google.genai._api_client._delay_or_default", lambda *_: 0.001)
        settings |= {"model": f"{provider}:{PROVIDERS[provider][1]}", "model_url": None, "model_key": "k"}
    async with opened(**settings) as models:
        yield models


async def test_text_and_tool_calls_make_a_round_trip(models, model):
    model.chat = [call("add", a=2), "It is four, I think."]
    asked = (await models.reply(HELLO)).line
    assert [(each.name, each.arguments) for each in asked.calls] == [("add", {"a": 2})]

    stored = ChatMessage.model_validate(asked.model_dump())
    lines = [*HELLO.lines, stored, ChatMessage(role="tool", text="the sum: 4", calls=asked.calls)]
    reply = await models.reply(CompletionRequest("Be kind.", lines, "ana", "chat", tools=[TOOL]))
    assert reply.line.text == "It is four, I think."
    assert "the sum: 4" in model.requests[-1].last
    assert (await models.meter.total(1, "ana")).tokens > reply.spend.tokens > 10


async def test_a_rate_limit_is_waited_out(models, model):
    model.chat = [Fail(429, "rate_limit_error"), "Here."]
    assert (await models.reply(HELLO)).line.text == "Here."


async def test_an_overload_is_an_outage_that_quotes_nothing(models, model):
    status, code = (503, "UNAVAILABLE") if "google" in models.name else (529, "overloaded_error")
    model.default = Fail(status, code, "Overloaded by hello")
    with pytest.raises(Outage, match=r"^the provider is overloaded$"):
        await models.reply(HELLO)


async def test_a_context_that_is_too_long_is_told_apart(models, model):
    refusals = {
        "openai": ("context_length_exceeded", "Your input exceeds the context window of this model."),
        "anthropic": ("invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum"),
        "google": ("INVALID_ARGUMENT", "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
    }
    model.chat = [Fail(400, *refusals[models.name.partition(":")[0]])]
    with pytest.raises(TooLong):
        await models.reply(HELLO)


async def test_a_request_that_is_too_large_or_has_an_unwanted_picture_is_no_outage(models, model):
    model.chat = [Fail(413, "request_too_large"), Fail(400, "invalid_request_error", "this model takes no images")]
    with pytest.raises(TooLong):
        await models.reply(HELLO)
    with pytest.raises(Declined):
        await models.reply(
            replace(HELLO, lines=[ChatMessage(role="user", text="look", images=(Image(b"x", "image/png"),))])
        )
    assert models.outage is None


@pytest.mark.parametrize("models", ["openai responses"], indirect=True)
async def test_openai_is_asked_not_to_keep_what_was_said(models, model):
    await models.reply(HELLO)
    assert model.requests[0]["store"] is False


async def test_a_refusal_is_not_an_outage(models, model):
    model.chat = [Refusal()]
    with pytest.raises(Declined):
        await models.reply(HELLO)
    assert models.outage is None


async def test_an_empty_reply_is_empty(models, model):
    model.chat = [""]
    assert (await models.reply(HELLO)).line.text == ""


async def test_broken_arguments_are_marked(opened, model):
    model.chat = [Calls([("add", '{"a": ')])]
    async with opened() as models:
        assert (await models.reply(HELLO)).line.calls[0].arguments is None


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (['```json\n{"kids": 3}\n```'], Count(kids=3)),
        (["three", {"kids": 3}], Count(kids=3)),
        (["three", {"kids": "many"}], None),
    ],
)
async def test_malformed_output_is_retried_once(opened, model, answers, expected):
    model.structured["count"] = list(answers)
    async with opened() as models:
        assert await models.ask("Count.", "I have three kids", Count, purpose="count", person="ana") == expected
    assert len(model.requests) == len(answers)


async def test_the_fallback_answers_in_an_outage(opened, model):
    model.default = lambda request: "Standing in." if request["model"] == "spare" else Fail(500)
    async with opened(fallback_model="openai:spare") as models:
        assert (await models.reply(HELLO)).line.text == "Standing in."


async def test_background_work_goes_to_the_memory_model(opened, model):
    model.structured["count"] = {"kids": 1}
    async with opened(memory_model="openai:cheap") as models:
        await models.ask("Count.", "one kid", Count, purpose="count", person="ana")
    assert [request["model"] for request in model.requests] == ["cheap"]


@pytest.mark.parametrize(("budget", "limit"), [("person_daily_tokens", "person"), ("daily_tokens", "everyone")])
async def test_a_spent_budget_stops_calls_until_the_next_day(opened, model, clock, budget, limit):
    async with opened(**{budget: 5}) as models:
        await models.reply(HELLO)
        with pytest.raises(BudgetSpent) as spent:
            await models.reply(HELLO)
        assert (spent.value.limit, len(model.requests)) == (limit, 1)
        clock.advance(timedelta(days=1))
        assert (await models.reply(HELLO)).line.text


async def test_no_model_means_no_call(opened):
    async with opened(model="none") as models:
        with pytest.raises(NoModel):
            await models.reply(HELLO)


async def test_a_missing_key_is_named(opened):
    async with opened(model="anthropic:claude-sonnet-5-5", model_url=None) as models:
        with pytest.raises(SetupError, match="needs ANTHROPIC_API_KEY"):
            await models.ready()


def test_a_key_in_the_environment_chooses_its_provider(monkeypatch):
    assert main_choice(Settings()).tier is Tier.STARTER
    monkeypatch.setenv("DEEPSEEK_API_KEY", "k")
    assert main_choice(Settings()).provider == "deepseek"
