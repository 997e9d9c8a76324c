"""One model, reached through pydantic-ai. Importing this takes seconds, so it is done in a thread."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from pydantic_ai import exceptions as failures
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from bot.infra.errors import SetupError
from bot.infra.models.choice import ModelChoice
from bot.infra.models.errors import Declined, KeyRefused, NoCredit, Outage, Rejected, TooLong, Unsupported
from bot.infra.models.exchange import ChatMessage, Completion, CompletionRequest, Spend, ToolCall
from bot.infra.models.schemas import ONLY_JSON
from bot.infra.settings import PROVIDERS

_PROBE_MESSAGES = [ChatMessage(role="user", text="Hello")]
_REMEMBERED_SCHEMA_SETS = 32
_RETRIES = 2  # This is the default of every SDK but Google's, which does not retry.
_CAUSES: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    (failures.ModelNotFoundError, "the provider has no model of that name"),
    (failures.ModelRateLimitError, "the provider's rate limit was reached"),
    (failures.ModelUnavailableError, "the provider is overloaded"),
    ((failures.ModelTimeoutError, failures.ModelRequestTimeout), "the model took too long"),
    (failures.ModelConnectionError, "the provider cannot be reached"),
]


class Provider:
    def __init__(self, choice: ModelChoice, *, timeout: float, stream: bool | None) -> None:
        self._name = choice.name
        self._is_free = choice.is_free
        self._model = _connect(choice)
        _adapt_schemas_once(self._model)
        self._stream = stream
        self._settings = ModelSettings(timeout=timeout, request_timeout=timeout, cache=choice.url is None)
        if not _is_openai_compatible(choice):  # pydantic-ai copies the SDK's client for each request that has this
            self._settings["max_retries"] = _RETRIES
        if (
            choice.provider == "openai" and choice.url is None
        ):  # the Responses API otherwise keeps what erasure cannot reach
            self._settings["openai_store"] = False  # type: ignore[typeddict-unknown-key]
        self._schema_in_prompt: set[str] = (
            set()
        )  # For these purposes the model refuses a schema, so it goes in the prompt.
        self._model_without_price = ""

    async def complete(self, request: CompletionRequest) -> Completion:
        """Raises `Outage`, `Unsupported` or `Declined`, after the SDK's own retries.

        Providers word their rejections in many ways, so the cause is found by trying: first with the schema in the
        prompt, and then with nothing that anyone said.
        """
        try:
            return await self._complete(request, prompted=request.purpose in self._schema_in_prompt)
        except Rejected as error:
            rejection = error
        if request.schema and request.purpose not in self._schema_in_prompt:
            with suppress(Rejected):
                reply = await self._complete(request, prompted=True)
                self._schema_in_prompt.add(request.purpose)
                return reply
        try:
            await self._complete(replace(request, lines=_PROBE_MESSAGES, on_text=None), prompted=True)
        except Rejected as error:
            raise (KeyRefused() if error.is_about_the_key else Unsupported(str(error))) from None
        raise Rejected("the provider refused what the request held" if rejection.is_about_the_key else str(rejection))

    async def _complete(self, request: CompletionRequest, *, prompted: bool) -> Completion:
        started = time.perf_counter()
        try:
            response = await self._send(request, prompted)
        except failures.ModelEmptyResponseError:
            response = wire.ModelResponse([])
        except failures.ModelContextWindowExceededError:
            raise TooLong from None
        except failures.ContentFilterError:
            raise Declined from None
        except failures.OutputTokenLimitExceeded:
            response = wire.ModelResponse([], finish_reason="length")
        except (failures.AgentRunError, ValueError) as error:
            raise _translate_error(error, request) from None
        if response.finish_reason == "content_filter":
            raise Declined
        usage = response.usage
        cost, seconds = self._cost(response), time.perf_counter() - started
        spend = Spend(self._name, usage.input_tokens, usage.output_tokens, cost, seconds, usage.cache_read_tokens)
        return Completion(_to_chat_message(response), spend, is_cut_off=response.finish_reason == "length")

    def _cost(self, response: wire.ModelResponse) -> float | None:
        if self._is_free or not response.usage.total_tokens:
            return 0
        if response.usage.cost is not None:
            return float(response.usage.cost)
        if response.model_name == self._model_without_price:
            return None
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            self._model_without_price = response.model_name or ""  # A failed lookup searches the whole price list.
            return None

    async def _send(self, request: CompletionRequest, prompted: bool) -> wire.ModelResponse:
        settings = self._settings.copy()
        if request.max_tokens:
            settings["max_tokens"] = request.max_tokens
        messages, parameters = _to_provider_messages(request.lines), self._parameters(request, prompted)
        if not (self._stream or (self._stream is None and request.on_text)):
            return await model_request(
                self._model, messages, model_settings=settings, model_request_parameters=parameters
            )
        async with model_request_stream(
            self._model, messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            async for _ in stream:
                if request.on_text:
                    request.on_text(stream.get().text or "")
            return stream.get()

    def _parameters(self, request: CompletionRequest, prompted: bool) -> ModelRequestParameters:
        parameters = ModelRequestParameters(
            instruction_parts=[wire.InstructionPart(request.instructions)],
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
                )
                for tool in request.tools
            ],
        )
        if request.schema and prompted:  # Some servers refuse any `response_format`.
            schema = json.dumps(request.schema, ensure_ascii=False)
            parameters.instruction_parts = [wire.InstructionPart(f"{request.instructions}\n\n{ONLY_JSON}{schema}")]
        elif request.schema:
            parameters.output_mode = "native" if self._model.profile.get("supports_json_schema_output") else "prompted"
            parameters.output_object = OutputObjectDefinition(request.schema, name=request.purpose)
        return parameters


def _connect(choice: ModelChoice) -> Model:
    provider, _, name = choice.name.partition(":")
    try:
        if _is_openai_compatible(choice):
            return _openai_compatible(provider, name, choice)
        if choice.key:
            return infer_model(choice.name, lambda kind: infer_provider_class(kind)(api_key=choice.key))  # type: ignore[call-arg]
        return infer_model(choice.name)
    except (failures.UserError, ImportError, ValueError) as error:
        if provider in PROVIDERS:
            raise SetupError(f"The model {choice.name} needs {PROVIDERS[provider][0]}. Run `kith setup`.") from None
        raise SetupError(f"The model {choice.name} cannot be used: {str(error).splitlines()[0]}") from None


def _adapt_schemas_once(model: Model) -> None:
    """Caches the schemas that pydantic-ai rewrites for the provider at each request, a quarter of all its work."""
    adapt = model.customize_request_parameters
    known = deque[tuple[object, ModelRequestParameters]](maxlen=_REMEMBERED_SCHEMA_SETS)

    def customize(model_request_parameters: ModelRequestParameters) -> ModelRequestParameters:
        given = model_request_parameters
        schemas = given.function_tools, given.output_mode, given.output_object
        adapted = next((adapted for same, adapted in known if same == schemas), None)
        if adapted is None:
            known.appendleft((schemas, adapted := adapt(given)))
        return replace(given, function_tools=adapted.function_tools, output_object=adapted.output_object)

    model.customize_request_parameters = customize  # type: ignore[method-assign]


def _is_openai_compatible(choice: ModelChoice) -> bool:
    return bool(choice.url) or choice.provider == "ollama"


def _openai_compatible(provider: str, name: str, choice: ModelChoice) -> Model:
    """Connects through chat completions, which every such server has. `openai:` would use the Responses API."""
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if provider == "ollama":
        model: OpenAIChatModel = OllamaModel(name, provider=OllamaProvider(choice.ollama_url, choice.key))
    else:
        key = choice.key or (provider in PROVIDERS and os.environ.get(PROVIDERS[provider][0])) or "none"
        model = OpenAIChatModel(name, provider=OpenAIProvider(base_url=choice.url, api_key=key))
    _send_json_as_it_is(model.client.chat.completions)
    return model


def _send_json_as_it_is(completions: Any) -> None:
    """Passes messages and tools in `extra_body`, which spares them the SDK's slow and needless type conversion."""
    create = completions.create

    def create_at_once(*, extra_body: dict[str, Any] | None = None, **arguments: Any) -> Any:
        large = {name: arguments.pop(name) for name in ("messages", "tools") if arguments.get(name)}
        return create(**{"messages": []} | arguments, extra_body=large | (extra_body or {}))

    completions.create = create_at_once


def _to_provider_messages(lines: Sequence[ChatMessage]) -> list[wire.ModelMessage]:
    messages: list[wire.ModelMessage] = []
    for line in lines:
        if line.role == "assistant":
            messages.append(line.original or _response(line))
        elif messages and isinstance(messages[-1], wire.ModelRequest):
            messages[-1].parts = [*messages[-1].parts, _part(line)]
        else:
            messages.append(wire.ModelRequest([_part(line)]))
    return messages


def _part(line: ChatMessage) -> wire.ModelRequestPart:
    if line.role == "tool":
        return wire.ToolReturnPart(line.calls[0].name, line.text, line.calls[0].id)
    images = [wire.BinaryContent(image.content, media_type=image.media_type) for image in line.images]
    return wire.UserPromptPart([line.text, *images] if images else line.text)


def _response(line: ChatMessage) -> wire.ModelResponse:
    calls = [wire.ToolCallPart(call.name, call.arguments or {}, call.id) for call in line.calls]
    return wire.ModelResponse([wire.TextPart(line.text), *calls] if line.text else calls)


def _to_chat_message(response: wire.ModelResponse) -> ChatMessage:
    calls = tuple(
        ToolCall(id=call.tool_call_id, name=call.tool_name, arguments=_arguments(call)) for call in response.tool_calls
    )
    return ChatMessage(role="assistant", text=(response.text or "").strip(), calls=calls, original=response)


def _arguments(call: wire.ToolCallPart) -> dict[str, object] | None:
    try:
        return call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return None


def _translate_error(error: Exception, request: CompletionRequest) -> Exception:
    """Turns a provider's error into Kith's. Its text is not passed on, since it can quote the request."""
    status, words = getattr(error, "status_code", None), str(error)
    is_rejection = isinstance(error, failures.ModelRequestRejectedError)
    if is_rejection and re.search("does not support tools|support tool use", words):  # Ollama and OpenRouter say this.
        return Unsupported("the model cannot call tools; choose one that can")
    if status == HTTPStatus.FORBIDDEN and isinstance(error, failures.ModelAuthenticationError):
        rejection = Rejected("the provider refused the API key")  # A guardrail's block has this status too.
        rejection.is_about_the_key = True
        return rejection
    if isinstance(error, failures.ModelAuthenticationError):
        return KeyRefused()
    if isinstance(error, failures.ModelQuotaExceededError):
        return NoCredit()
    lacks_a_feature = "No endpoints found that" in words  # OpenRouter sends this as a 404
    for kind, cause in () if lacks_a_feature else _CAUSES:
        if isinstance(error, kind):
            return Outage(cause)
    if not is_rejection:
        return Outage(f"the provider failed (HTTP {status})" if status else "the provider's answer could not be read")
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return TooLong()
    if any(line.images for line in request.lines):  # a model that cannot see still answers everyone else
        return Declined("the model does not take pictures")
    return Rejected(f"the provider rejected the request{f' (HTTP {status})' if status else ''}")
