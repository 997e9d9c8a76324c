"""What a request asks of a provider besides an answer: how long to reason, how much to write and what to cache."""

from enum import Flag, auto
from itertools import takewhile
from typing import Any, cast

from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from bot.infra.models.choice import ModelChoice
from bot.infra.models.exchange import CompletionRequest
from bot.infra.models.purposes import purpose_named, set_for
from bot.infra.settings import Settings

_RETRIES = 2  # This is the default of every SDK but Google's, which does not retry.
_MAKERS_WITH_KNOWN_DEFAULTS = ("anthropic", "openai", "google")


class Workaround(Flag):
    """A way to ask a server that refuses the usual request."""

    SCHEMA_IN_PROMPT = auto()
    NO_EFFORT = auto()
    NO_LIMIT = auto()
    NO_CACHING = auto()
    # OpenAI's current models take tools in chat completions only while they do not reason, also behind a proxy.
    RESPONSES_API = auto()
    NO_REASONING = auto()


class RequestOptions:
    def __init__(self, choice: ModelChoice, profile: ModelProfile, settings: Settings) -> None:
        self._choice = choice
        self._profile = cast(dict[str, Any], profile)
        self._settings = settings

    def workarounds(self, request: CompletionRequest) -> list[Workaround]:
        """Returns what may get a refused kind of request accepted, in the order in which to try it."""
        plainer = Workaround.NO_EFFORT | Workaround.NO_LIMIT | Workaround.NO_CACHING
        may_be_a_proxy = bool(request.tools and self._choice.url) and self._choice.provider != "ollama"
        for_tools = [Workaround.RESPONSES_API, Workaround.NO_REASONING] if may_be_a_proxy else []
        return [*plainer, plainer, *for_tools]

    def settings(self, request: CompletionRequest, workarounds: Workaround) -> ModelSettings:
        choice, timeout = self._choice, self._settings.model_timeout
        settings: dict[str, Any] = {"timeout": timeout, "request_timeout": timeout}
        if not choice.is_own_server:  # pydantic-ai copies the SDK's client for each request that has this.
            settings["max_retries"] = _RETRIES
        if Workaround.RESPONSES_API in workarounds or (choice.provider == "openai" and not choice.is_own_server):
            settings["openai_store"] = False  # The Responses API otherwise keeps what erasure cannot reach.
        if Workaround.NO_LIMIT not in workarounds:
            limit = set_for(request.purpose, self._settings.model_output_tokens)
            settings["max_tokens"] = limit or request.max_tokens or purpose_named(request.purpose).output_tokens
        if Workaround.NO_REASONING in workarounds:
            settings["openai_reasoning_effort"] = "none"
        elif Workaround.NO_EFFORT not in workarounds:
            settings |= self._reasoning(request.purpose)
        if Workaround.NO_CACHING not in workarounds:
            settings |= self._caching(request)
        return cast(ModelSettings, settings)

    def marked_lines(self, request: CompletionRequest, workarounds: Workaround) -> set[int]:
        """Returns the positions of the lines that get a cache mark. Only a user's line can carry one everywhere.

        OpenAI reads its cache only at a mark, so the places where the previous turn may have put one are marked too.
        """
        lines = request.lines
        end = max((position for position, line in enumerate(lines) if line.ends_prefix), default=None)
        takes_marks = self._profile.get("supports_cache") or self._profile.get("openrouter_supports_cache_control")
        if end is None or not takes_marks or Workaround.NO_CACHING in workarounds:
            return set()
        said = [position for position in range(end + 1) if lines[position].role == "user" and lines[position].text]
        last_answer = max((position for position in range(end + 1) if lines[position].role == "assistant"), default=0)
        return {*said[-1:], *[position for position in said if position < last_answer][-2:]}

    def _reasoning(self, purpose: str) -> dict[str, Any]:
        chosen = set_for(purpose, self._settings.model_effort)
        effort = chosen or purpose_named(purpose).effort
        if effort == "default":
            return {}
        if self._choice.is_own_server and not self._profile.get("supports_thinking"):
            # pydantic-ai sends no effort to a model that it does not know, such as an Azure deployment.
            return {"openai_reasoning_effort": "none" if effort == "off" else effort}
        reasons_unasked = self._profile.get("thinking_enabled_by_default") or self._profile.get(
            "thinking_always_enabled"
        )
        if not (chosen or reasons_unasked) and self._choice.maker in _MAKERS_WITH_KNOWN_DEFAULTS:
            return {}  # Even a low effort would add reasoning, and so cost.
        return {"thinking": effort != "off" and effort}

    def _caching(self, request: CompletionRequest) -> dict[str, Any]:
        """A write to the cache costs a quarter more than plain input, so only what will be read again is marked."""
        turn = takewhile(lambda line: not line.ends_prefix, reversed(request.lines))
        # Most turns end after one round of tools. One that has had two is a task, whose steps repeat each other.
        is_task = sum(line.role == "assistant" and bool(line.calls) for line in turn) > 1
        has_openai_marks = self._profile.get("openai_supports_prompt_cache_breakpoints")
        only_marks = {"mode": "explicit"}  # OpenAI would otherwise write each whole request to its cache.
        if self._choice.provider == "openrouter" and not self._choice.is_own_server:
            return {
                "openrouter_cache_tool_definitions": request.recurs,
                "openrouter_cache_instructions": request.recurs,
                "openrouter_cache_messages": is_task,
                "extra_body": {"prompt_cache_options": only_marks} if has_openai_marks and not is_task else {},
            }
        settings: dict[str, Any] = {"cache": {"messages": is_task}} if request.recurs else {}
        if has_openai_marks:
            # Requests with one key go to the same cache. The key is the same for everyone, as the instructions are.
            settings["openai_prompt_cache_key"] = f"kith-{request.purpose}"
            if not request.recurs:
                settings["openai_prompt_cache_options"] = only_marks
        return settings
