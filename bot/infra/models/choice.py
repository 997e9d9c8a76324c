"""Which models the settings name."""

import os
from dataclasses import dataclass, field

from bot.infra.errors import SetupError
from bot.infra.models.exchange import Tier
from bot.infra.settings import PROVIDERS, Settings


@dataclass(frozen=True)
class ModelChoice:
    name: str  # It is "provider:name", "starter" or "none".
    url: str | None = None
    key: str | None = field(default=None, repr=False)

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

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


def side_choice(name: str, settings: Settings) -> ModelChoice:
    """Returns the choice for the memory or fallback model. With the main model's provider, it uses its server."""
    choice = ModelChoice(name)
    return _at_configured_server(name, settings) if choice.provider == main_choice(settings).provider else choice


def _at_configured_server(name: str, settings: Settings) -> ModelChoice:
    return ModelChoice(name, settings.model_url, settings.model_key.get_secret_value() if settings.model_key else None)
