"""Which models the settings name."""

import os
import re
from dataclasses import dataclass, field

from bot.infra.errors import SetupError
from bot.infra.models.exchange import Tier
from bot.infra.settings import PROVIDERS, Settings

# Each maker's cheap model, by its own name for it and by OpenRouter's. DeepSeek's default model is its cheapest.
_CHEAP_MODELS = {
    "anthropic": ("claude-haiku-5-5", "anthropic/claude-haiku-5.5"),
    "openai": ("gpt-6-luna", "openai/gpt-6-luna"),
    "google": ("gemini-3.1-flash-lite", "google/gemini-3.1-flash-lite"),
    "deepseek": ("deepseek-flash", None),
    "openrouter": (None, "anthropic/claude-haiku-5.5"),
}
_ALREADY_CHEAP = re.compile(r"-(lite|nano)\b|^gemma|/gemma|[:/]free$")


@dataclass(frozen=True)
class ModelChoice:
    name: str  # It is "provider:name", "starter" or "none".
    url: str | None = None
    key: str | None = field(default=None, repr=False)

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    @property
    def maker(self) -> str:
        return self.model.lstrip("~").partition("/")[0] if self.provider == "openrouter" else self.provider

    @property
    def is_own_server(self) -> bool:
        """Such a server speaks OpenAI's protocol, but its models and what they accept are not known."""
        return bool(self.url) or self.provider == "ollama"

    @property
    def is_local_ollama(self) -> bool:
        """Ollama may also be named as any compatible server is, and is then known by its port."""
        is_ollama = self.provider == "ollama" or ":11434/" in f"{self.url}/"
        return is_ollama and not self.name.endswith("cloud") and "ollama.com" not in self.ollama_url

    @property
    def ollama_url(self) -> str:
        return self.url or os.environ.get("OLLAMA_BASE_URL", "http://localhost:11434/v1")

    @property
    def is_free(self) -> bool:
        return self.tier is not Tier.FULL or (self.provider == "ollama" and not self.name.endswith("cloud"))

    @property
    def tier(self) -> Tier:
        return {"starter": Tier.STARTER, "none": Tier.NONE}.get(self.name, Tier.FULL)


def main_choice(settings: Settings) -> ModelChoice:
    if settings.model:
        return _at_configured_server(settings.model, settings)
    if settings.model_url:
        raise SetupError("KITH_MODEL_URL is set, so KITH_MODEL must name a model there, such as openai:qwen3.")
    keyed = (f"{provider}:{model}" for provider, (key, model) in PROVIDERS.items() if os.environ.get(key))
    return ModelChoice(next(keyed, "starter"))


def cheap_choice(settings: Settings) -> ModelChoice | None:
    """Returns the default model for background work. It has the main model's maker, so nobody new sees the talk."""
    main = main_choice(settings)
    if settings.memory_model or main.is_own_server or _ALREADY_CHEAP.search(main.model):
        return None
    own_name, routed_name = _CHEAP_MODELS.get(main.maker, (None, None))
    name = routed_name if main.provider == "openrouter" else own_name
    return side_choice(f"{main.provider}:{name}", settings) if name and name != main.model else None


def side_choice(name: str, settings: Settings) -> ModelChoice:
    """Returns the choice for the memory or fallback model. With the main model's provider, it uses its server."""
    choice = ModelChoice(name)
    return _at_configured_server(name, settings) if choice.provider == main_choice(settings).provider else choice


def _at_configured_server(name: str, settings: Settings) -> ModelChoice:
    return ModelChoice(name, settings.model_url, settings.model_key.get_secret_value() if settings.model_key else None)
