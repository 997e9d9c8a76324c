"""What providers are documented or reported to answer, and what Kith makes of it."""

import json
import re

import pytest

from bot.entrypoints.cli import checks
from bot.entrypoints.cli.evaluate import evaluate
from bot.infra.errors import SetupError
from bot.infra.models import (
    ChatMessage,
    CompletionRequest,
    Declined,
    Image,
    Outage,
    Rejected,
    TooLong,
    Unsupported,
    open_models,
)
from bot.infra.settings import Settings
from tests.stand_ins.model import CutOff, Fail
from tests.talking import learns

ALWAYS, CONTENT, PICTURE = "always", "content", "picture"
ERRORS = [
    ("DeepSeek", Fail(400, "invalid_request_error", "Content Exists Risk"), CONTENT, Rejected, "HTTP 400"),
    ("DeepSeek", Fail(402, "unknown_error", "Insufficient Balance"), ALWAYS, Outage, "credit"),
    ("DeepSeek", Fail(422, "invalid_request_error", "Invalid Parameters"), ALWAYS, Unsupported, "HTTP 422"),
    ("OpenRouter", Fail(403, "403", "Your input was flagged for harassment"), CONTENT, Rejected, "refused what"),
    ("OpenRouter", Fail(404, "404", "No endpoints found that support image input"), PICTURE, Declined, "pictures"),
    ("OpenRouter", Fail(404, "404", "No endpoints found that support tool use"), ALWAYS, Unsupported, "call tools"),
    ("OpenRouter", Fail(502, "502", "Provider returned error"), ALWAYS, Outage, "HTTP 502"),
    ("OpenAI", Fail(401, "invalid_api_key", "Incorrect API key provided"), ALWAYS, Outage, "API key"),
    ("OpenAI", Fail(403, "unsupported_country_region_territory"), ALWAYS, Outage, "API key"),
    ("OpenAI", Fail(404, "model_not_found", "The model does not exist"), ALWAYS, Outage, "no model of that name"),
    ("OpenAI", Fail(429, "insufficient_quota", "You exceeded your current quota"), ALWAYS, Outage, "credit"),
    ("OpenAI", Fail(400, "context_length_exceeded", "maximum context length"), CONTENT, TooLong, ""),
    ("Anthropic", Fail(413, "request_too_large"), CONTENT, TooLong, ""),
    ("Anthropic", Fail(529, "overloaded_error", "Overloaded"), ALWAYS, Outage, "overloaded"),
    ("Google", Fail(400, "FAILED_PRECONDITION", "User location is not supported"), ALWAYS, Unsupported, "HTTP 400"),
    ("Ollama", Fail(400, "api_error", "library/tiny:latest does not support tools"), ALWAYS, Unsupported, "call tools"),
]


@pytest.fixture
def settings(model, tmp_path, cache, mongodb_url):
    return Settings(model="openai:x", model_url=model.url, home=tmp_path, cache=cache, mongodb_url=mongodb_url)


@pytest.mark.parametrize(("provider", "failure", "when", "kind", "cause"), ERRORS)
async def test_each_error_has_its_kind_and_only_an_outage_affects_others(
    settings, store, clock, model, provider, failure, when, kind, cause
):
    model.default = lambda request: failure if when == ALWAYS or "zanzibar" in request.text else "Fine."
    images = (Image(b"x", "image/png"),) if when == PICTURE else ()
    async with open_models(settings, store, clock) as models:
        with pytest.raises(kind) as raised:
            await models.reply(
                CompletionRequest("", [ChatMessage(role="user", text="zanzibar", images=images)], "a", "chat")
            )
        assert cause in str(raised.value) and "zanzibar" not in str(raised.value)
        assert models.can.use_tools_now == bool(await models.rejections.recent()) == (kind is not Outage)


async def test_a_refused_message_costs_neither_later_learning_nor_later_answers(talk, model):
    learns(model)
    learn, refusal = model.structured["extract"], Fail(400, "invalid_request_error", "Content Exists Risk")
    model.structured["extract"] = lambda request: refusal if "zanzibar" in request.text else learn(request)
    model.default = lambda request: refusal if "zanzibar" in request.text else "Noted."
    assert "Noted" not in (await talk("I was born in zanzibar.")).text
    report = await talk("I live in Porto.")
    assert (report.text, list(report.facts)) == ("Noted.", ["I live in Porto."])
    assert (await talk.kith.models.rejections.recent())["extract: the provider rejected the request (HTTP 400)"]


async def test_a_schema_that_is_refused_goes_in_the_prompt_from_then_on(talk, model):
    model.structured["extract"] = Fail(400, "invalid_request_error", "Schema is too complex for compilation.")
    answer = {"facts": [{"quote": "I live", "text": "Lives somewhere"}]}
    model.default = lambda request: json.dumps(answer) if "NEW MESSAGES, in" in request.last else "Noted."
    assert list((await talk("I live in Porto.")).facts) == ["Lives somewhere"]
    assert list((await talk("I live in Leeds.", "bo")).facts) == ["Lives somewhere"]
    assert len(model.asked("extract")) == 1


async def test_an_ollama_cloud_model_is_given_the_schema_in_its_prompt(start, model):
    await (await start(model="ollama:big-cloud"))("I live in Porto.")
    assert any(
        "sentiment" in str(request["messages"]) and "properties" in str(request["messages"])
        for request in model.requests
    )


async def test_a_cut_off_answer_is_marked(talk, model):
    model.chat = [CutOff("The three steps are: first")]
    assert re.fullmatch(r"The three steps are: first\n\n\(This answer was cut off.*", (await talk("how?")).text)


async def test_the_check_of_a_model_sends_the_real_tools_and_schema(settings, model):
    assert "tools and schemas" in await checks.main_model(settings)
    assert "set_reminder" in model.asked()[1].tools and len(model.asked("extract")) == 1
    model.default = lambda request: Fail(400) if request.tools else "Hello"
    with pytest.raises(SetupError, match="does not take Kith's tools"):
        await checks.main_model(settings)


async def test_eval_states_the_cost_first_and_scores_a_poor_model_low(settings, model, capsys, monkeypatch):
    monkeypatch.setattr("bot.entrypoints.evaluation.cases.QUICK_CASES", 2)
    learns(model)
    await evaluate(settings, True, False)
    printed = capsys.readouterr()
    jobs = {job["job"]: job for job in json.loads(printed.out)["jobs"]}
    assert "likely cost" in printed.err and len(jobs) == 10
    assert (jobs["times"]["right"], jobs["conflicts"]["right"]) == (0, 1) and "KITH_MODEL" in jobs["times"]["advice"]
    assert jobs["times"]["tokens"] > 0
