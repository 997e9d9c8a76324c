"""One model, reached through pydantic-ai. Importing this takes seconds, so it is done in a thread."""

import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pydantic_ai import exceptions as failures
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from bot.infra.models.choice import ModelChoice
from bot.infra.models.connection import connect
from bot.infra.models.errors import Declined, KeyRefused, Outage, Rejected, Unsupported
from bot.infra.models.exchange import ChatMessage, Completion, CompletionRequest, Spend
from bot.infra.models.failures import translate_error
from bot.infra.models.ollama import OllamaContext
from bot.infra.models.options import RequestOptions, Workaround
from bot.infra.models.reasoning import answer_so_far, starts_with_unopened_reasoning
from bot.infra.models.schemas import ONLY_JSON
from bot.infra.models.transcript import to_chat_message, to_provider_messages
from bot.infra.models.written_calls import start_of_written_call
from bot.infra.settings import Settings

_PROBE_MESSAGES = [ChatMessage(role="user", text="Hello")]
_NAMES_THE_OUTPUT_LIMIT = re.compile(r"max_(completion_)?tokens|in the completion")


class Provider:
    def __init__(self, choice: ModelChoice, settings: Settings) -> None:
        self._choice = choice
        self._model = connect(choice)
        self._options = RequestOptions(choice, self._model.profile, settings)
        self._stream = settings.model_stream
        self._workarounds = defaultdict[str, Workaround](lambda: Workaround(0))  # The keys are purposes.
        self._model_without_price = ""
        self._ollama = OllamaContext(choice, settings.model_timeout) if choice.is_local_ollama else None
        self._reasons_unopened: dict[str, bool] = {}  # It has the purposes for which the model has written a text.

    async def complete(self, request: CompletionRequest) -> Completion:
        """Raises `Outage`, `Unsupported` or `Declined`, after the SDK's own retries.

        Providers word their rejections in many ways, so the cause is found by trying: first with the schema in the
        prompt, then with nothing that anyone said, and then with each other workaround.
        """
        known = self._workarounds[request.purpose]
        try:
            return await self._complete(request, known)
        except Rejected as error:
            rejection = error
        if request.schema and Workaround.SCHEMA_IN_PROMPT not in known:
            with suppress(Rejected):
                reply = await self._complete(request, known | Workaround.SCHEMA_IN_PROMPT)
                self._workarounds[request.purpose] |= Workaround.SCHEMA_IN_PROMPT
                return reply
        if needed := await self._find_workaround(request, known):
            self._workarounds[request.purpose] |= needed
            return await self.complete(request)
        if any(line.images for line in request.lines):  # A model that cannot see still answers everyone else.
            raise Declined("the model does not take pictures")
        raise Rejected("the provider refused what the request held" if rejection.is_about_the_key else str(rejection))

    async def _find_workaround(self, request: CompletionRequest, known: Workaround) -> Workaround | None:
        """Returns None if only the request's content is refused. Raises if no request of its kind is accepted."""
        probe = replace(request, lines=_PROBE_MESSAGES, on_text=None)
        try:
            await self._complete(probe, known | Workaround.SCHEMA_IN_PROMPT)
        except Rejected as error:
            rejection = error
        else:
            return None
        if rejection.is_about_the_key:
            raise KeyRefused
        for workaround in self._options.workarounds(request):
            if workaround not in known:
                with suppress(Rejected, Outage):  # A server that lacks the Responses API fails as in an outage.
                    await self._complete(probe, known | workaround | Workaround.SCHEMA_IN_PROMPT)
                    return workaround
        raise Unsupported(str(rejection))

    async def _complete(self, request: CompletionRequest, workarounds: Workaround) -> Completion:
        started = time.perf_counter()
        try:
            response = await self._send(request, workarounds)
        except failures.ModelEmptyResponseError:
            response = wire.ModelResponse([])
        except failures.OutputTokenLimitExceeded:
            response = wire.ModelResponse([], finish_reason="length")
        except (failures.AgentRunError, ValueError) as error:
            # A server with a small context, such as vLLM, refuses a limit that does not fit beside this prompt.
            was_limited = self._choice.is_own_server and Workaround.NO_LIMIT not in workarounds
            if was_limited and _NAMES_THE_OUTPUT_LIMIT.search(str(error)):
                return await self._complete(request, workarounds | Workaround.NO_LIMIT)
            raise translate_error(error) from None
        if response.finish_reason == "content_filter":
            raise Declined
        usage, cost, seconds = response.usage, self._cost(response), time.perf_counter() - started
        spend = Spend(
            self._choice.name, usage.input_tokens, usage.output_tokens, cost, seconds, usage.cache_read_tokens
        )
        line, is_cut_off = to_chat_message(response, request.tools), response.finish_reason == "length"
        if starts_with_unopened_reasoning(response.text or ""):
            self._reasons_unopened[request.purpose] = True
        elif is_cut_off and self._reasons_unopened.get(request.purpose):
            line = ChatMessage(role="assistant")  # The reasoning never ended.
        elif line.text and not is_cut_off:
            self._reasons_unopened.setdefault(request.purpose, False)
        return Completion(line, spend, is_cut_off)

    def _draft(self, request: CompletionRequest, so_far: wire.ModelResponse) -> str:
        """Unopened reasoning looks like an answer until it ends, so an unknown model's first reply gets no draft."""
        text = so_far.text or ""
        may_be_reasoning = self._reasons_unopened.get(request.purpose, self._choice.is_own_server)
        if may_be_reasoning and not (so_far.thinking or starts_with_unopened_reasoning(text)):
            return ""
        text = answer_so_far(text)
        return text[: start_of_written_call(text, request.tools)]

    def _cost(self, response: wire.ModelResponse) -> float | None:
        if self._choice.is_free or not response.usage.total_tokens:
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

    @cached_property
    def _responses_model(self) -> Model:
        return connect(self._choice, through_responses=True)

    async def _send(self, request: CompletionRequest, workarounds: Workaround) -> wire.ModelResponse:
        model = self._responses_model if Workaround.RESPONSES_API in workarounds else self._model
        settings = self._options.settings(request, workarounds)
        if self._ollama:
            settings["extra_body"] = {"model": await self._ollama.model_for(request)}
        messages = to_provider_messages(request.lines, self._options.marked_lines(request, workarounds))
        parameters = self._parameters(request, prompted=Workaround.SCHEMA_IN_PROMPT in workarounds)
        if not (self._stream or (self._stream is None and request.on_text)):
            return await model_request(model, messages, model_settings=settings, model_request_parameters=parameters)
        async with model_request_stream(
            model, messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            async for _ in stream:
                if request.on_text:
                    request.on_text(self._draft(request, stream.get()))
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
