"""Makes pydantic-ai's client for a model."""

import json
import os
from collections import deque
from dataclasses import replace
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import infer_provider_class

from bot.infra.errors import SetupError
from bot.infra.models.choice import ModelChoice
from bot.infra.models.tool_schemas import portable_schema
from bot.infra.settings import PROVIDERS

_REMEMBERED_SCHEMA_SETS = 32
# OpenRouter's own routers may choose Claude, which caches nothing unmarked. Other models ignore the marks.
_ROUTER_PROFILE: Any = {"openrouter_supports_cache_control": True, "openrouter_max_cache_points": 4}
# pydantic-ai would delete a `<think>` that a reply only mentions, so it is given tags that no model writes.
_CHAT_PROFILE: Any = {"thinking_tags": ("<earlier-reasoning>", "</earlier-reasoning>")}


def connect(choice: ModelChoice, *, through_responses: bool = False) -> Model:
    """Raises `SetupError`. An owner's own server is reached through chat completions, unless `through_responses`."""
    try:
        model = _at_own_server(choice, through_responses) if choice.is_own_server else _at_provider(choice)
    except (UserError, ImportError, ValueError) as error:
        if choice.provider in PROVIDERS:
            key = PROVIDERS[choice.provider][0]
            raise SetupError(f"The model {choice.name} needs {key}. Run `kith setup`.") from None
        raise SetupError(f"The model {choice.name} cannot be used: {str(error).splitlines()[0]}") from None
    if choice.maker == "openrouter":
        model.profile.update(_ROUTER_PROFILE)
    if hasattr(model, "validate_completion"):  # Only a model that speaks chat completions has this.
        model.profile.update(_CHAT_PROFILE)
        _accept_arguments_as_objects(model)
    _adapt_schemas_once(model)
    return model


def _at_provider(choice: ModelChoice) -> Model:
    given: dict[str, Any] = {"api_key": choice.key} if choice.key else {}
    if choice.provider == "openrouter":  # Unlike the other providers' SDKs, its client does not read this variable.
        given["base_url"] = os.environ.get("OPENROUTER_BASE_URL")
    if not given:
        return infer_model(choice.name)
    return infer_model(choice.name, lambda kind: infer_provider_class(kind)(**given))


def _at_own_server(choice: ModelChoice, through_responses: bool) -> Model:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if choice.provider == "ollama":
        model: OpenAIChatModel = OllamaModel(choice.model, provider=OllamaProvider(choice.ollama_url, choice.key))
    else:
        key = choice.key or (choice.provider in PROVIDERS and os.environ.get(PROVIDERS[choice.provider][0])) or "none"
        provider = OpenAIProvider(base_url=choice.url, api_key=key)
        if through_responses:
            return OpenAIResponsesModel(choice.model, provider=provider)
        model = OpenAIChatModel(choice.model, provider=provider)
    _send_json_as_it_is(model.client.chat.completions)
    return model


def _send_json_as_it_is(completions: Any) -> None:
    """Passes messages and tools in `extra_body`, which spares them the SDK's slow and needless type conversion."""
    create = completions.create

    def create_at_once(*, extra_body: dict[str, Any] | None = None, **arguments: Any) -> Any:
        large = {name: arguments.pop(name) for name in ("messages", "tools") if arguments.get(name)}
        return create(**{"messages": []} | arguments, extra_body=large | (extra_body or {}))

    completions.create = create_at_once


def _accept_arguments_as_objects(model: Any) -> None:
    """The protocol has a call's arguments as JSON in a string, but some servers send the object, or no id."""
    validate = model.validate_completion

    def validate_completion(response: Any) -> Any:
        for choice in response.choices or ():
            for call in getattr(choice.message, "tool_calls", None) or ():
                call.id = call.id or ""  # pydantic-ai then makes one up.
                if (function := getattr(call, "function", None)) and not isinstance(function.arguments, str):
                    function.arguments = json.dumps(function.arguments or {})
        return validate(response)

    model.validate_completion = validate_completion


def _adapt_schemas_once(model: Model) -> None:
    """Makes the schemas portable and lets pydantic-ai adapt them. That is a quarter of its work, so it is cached."""
    adapt = model.customize_request_parameters
    known = deque[tuple[object, ModelRequestParameters]](maxlen=_REMEMBERED_SCHEMA_SETS)

    def customize(model_request_parameters: ModelRequestParameters) -> ModelRequestParameters:
        given = model_request_parameters
        schemas = given.function_tools, given.output_mode, given.output_object
        adapted = next((adapted for same, adapted in known if same == schemas), None)
        if adapted is None:
            tools = [
                replace(tool, parameters_json_schema=portable_schema(tool.parameters_json_schema))
                for tool in given.function_tools
            ]
            known.appendleft((schemas, adapted := adapt(replace(given, function_tools=tools))))
        return replace(given, function_tools=adapted.function_tools, output_object=adapted.output_object)

    model.customize_request_parameters = customize  # type: ignore[method-assign]
