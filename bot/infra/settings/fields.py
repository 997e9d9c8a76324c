"""Every setting, with its default and what it may be."""

import os
import re
import unicodedata
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_cache_path, user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

# Each platform maps to the setting that turns it on.
PLATFORMS = {
    "telegram": "telegram_bot_token",
    "discord": "discord_bot_token",
    "slack": "slack_bot_token",
    "matrix": "matrix_access_token",
}
# Each provider maps to its key's usual variable, and to the model that Kith uses when only that key is set.
PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY", "claude-sonnet-5-5"),
    "openai": ("OPENAI_API_KEY", "gpt-6.2-sol"),
    "google": ("GOOGLE_API_KEY", "gemini-3.8-flash"),
    "deepseek": ("DEEPSEEK_API_KEY", "deepseek-flash"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter/auto"),
}
_EFFORTS = ("off", "low", "medium", "high", "default")
_LEAST_OUTPUT_TOKENS = 1000  # It also catches a number that a thousands separator has split.


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Lisbon") from None


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must be an address that starts with http:// or https://")
    return url


def _model_name(name: str) -> str:
    if name.lower() in ("starter", "none"):
        return name.lower()
    if not re.fullmatch(r"[\w/-]+:\S+", name):
        raise ValueError(f"{name!r} must be provider:name (such as ollama:qwen3), starter or none")
    return name


def _full_model(name: str) -> str:
    if name in ("starter", "none"):
        raise ValueError("it must be provider:name, since it is sent the requests that were made for the main model")
    return name


def _dollars(given: object) -> object:
    text = str(given).strip().lower().removeprefix("$")
    if text != "off" and not (re.fullmatch(r"\d{1,6}(?:\.\d+)?", text) and float(text) > 0):
        raise ValueError(f"{given!r} must be US dollars above 0, such as 5, or off")
    return text


def _owner(entry: str) -> str:
    platform, _, account = (part.strip() for part in entry.partition(":"))
    account_pattern = r"@\S+:\S+" if platform.lower() == "matrix" else r"\w+"
    if platform.lower() not in (*PLATFORMS, "replay") or not re.fullmatch(account_pattern, account):
        raise ValueError(f"{entry!r} must be a platform and a user id, such as telegram:111 or matrix:@ana:example.org")
    return f"{platform.lower()}:{account}"


def _matrix_user(entry: str) -> str:
    if not re.fullmatch(r"@\S+:\S+", entry):
        raise ValueError(f"{entry!r} must be a Matrix user id, such as @whatsappbot:example.org")
    return entry


def _voice(name: str) -> str:
    if not re.fullmatch(r"[a-z]+_[A-Z]+-\w+-\w+", name):
        raise ValueError(f"{name!r} must be the name of a Piper voice, such as en_GB-cori-high")
    return name


def _secret_keys(keys: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[\w+/-]{43}=(?:, ?[\w+/-]{43}=)*", keys.get_secret_value(), re.ASCII):
        raise ValueError("it must be 32 random bytes in base64, as `openssl rand -base64 32` prints them")
    return keys


def _normalize_passphrase(passphrase: SecretStr) -> SecretStr:
    """Keyboards differ in how they encode an accent or a space, and a passphrase must work from each."""
    return SecretStr(unicodedata.normalize("NFKC", passphrase.get_secret_value()))


def _split_list(value: object) -> object:
    return [part.strip() for part in re.split(r"[,;]", value) if part.strip()] if isinstance(value, str) else value


def _by_purpose(value: object) -> dict[str, object]:
    """Reads `chat=high, background=off`, or a table of `config.toml`. A value with no name is for all purposes."""
    from bot.infra.models.purposes import ALL, BACKGROUND, PURPOSES  # That package imports this one.

    if isinstance(value, dict):
        pairs = list(value.items())
    else:
        entries = value if isinstance(value, list) else re.split(r"[,;\n]", str(value))
        parts = (re.split("[=:]", str(entry), maxsplit=1) for entry in entries if str(entry).strip())
        pairs = [(each[0] if len(each) > 1 else ALL, each[-1]) for each in parts]
    found: dict[str, object] = {}
    for given, each in pairs:
        if (name := str(given).strip().lower()) not in (names := [ALL, BACKGROUND, *PURPOSES]):
            raise ValueError(f"{name!r} is not a purpose; use one of {', '.join(names)}")
        if name in found:
            raise ValueError(f"it has two values for {name!r}; commas go only between purposes")
        found[name] = each
    return found


def _effort(value: object) -> str:
    if (effort := str(value).strip().lower()) not in _EFFORTS:
        raise ValueError(f"{effort!r} is not an effort; use {', '.join(_EFFORTS)}, as in chat=high,background=off")
    return effort


def _output_tokens(value: object) -> int:
    if not re.fullmatch("[0-9]{1,9}", digits := str(value).strip()) or int(digits) < _LEAST_OUTPUT_TOKENS:
        raise ValueError(f"{digits!r} must be a whole number of at least {_LEAST_OUTPUT_TOKENS}, as in chat=8000")
    return int(digits)


Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Url = Annotated[str, AfterValidator(_web_address)]
ModelName = Annotated[str, AfterValidator(_model_name)]
CommaSeparated = BeforeValidator(_split_list)
ByPurpose = BeforeValidator(_by_purpose)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    home: Location = user_data_path("kith", appauthor=False)
    cache: Location = user_cache_path("kith", appauthor=False)
    mongodb_url: SecretStr | None = None
    secret_key: Annotated[SecretStr, AfterValidator(_secret_keys)] | None = None
    owners: Annotated[tuple[Annotated[str, AfterValidator(_owner)], ...], CommaSeparated] = ()
    timezone: Annotated[str, AfterValidator(_zone)] | None = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    log_format: Literal["text", "json"] = "text"

    backup_daily: bool | None = None  # By default this is on with the private MongoDB, or once a folder is named.
    backup_folder: Location | None = None
    backup_passphrase: Annotated[SecretStr, AfterValidator(_normalize_passphrase)] | None = None
    backup_keep: PositiveInt = 7

    model: ModelName | None = None
    model_url: Url | None = None
    model_key: SecretStr | None = None
    model_timeout: PositiveFloat = 120
    model_stream: bool | None = None  # By default Kith streams only the replies that are shown as they are written.
    model_effort: Annotated[dict[str, Annotated[str, BeforeValidator(_effort)]], ByPurpose] = {}
    model_output_tokens: Annotated[dict[str, Annotated[int, BeforeValidator(_output_tokens)]], ByPurpose] = {}
    memory_model: ModelName | None = None
    fallback_model: Annotated[ModelName, AfterValidator(_full_model)] | None = None
    starter_model: str = "HuggingFaceTB/SmolLM3-3B"
    daily_budget: Annotated[float | Literal["off"], BeforeValidator(_dollars)] = 5
    person_daily_tokens: PositiveInt | None = None
    daily_tokens: PositiveInt | None = None

    telegram_bot_token: SecretStr | None = None
    discord_bot_token: SecretStr | None = None
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    matrix_homeserver: Url | None = None
    matrix_access_token: SecretStr | None = None
    matrix_bridge_bots: Annotated[tuple[Annotated[str, AfterValidator(_matrix_user)], ...], CommaSeparated] = ()
    telegram_webhook_url: Url | None = None
    discord_shards: PositiveInt = 1
    telegram_api_url: Url | None = None
    discord_api_url: Url | None = None
    slack_api_url: Url | None = None

    max_message_characters: PositiveInt = 64_000
    max_attachment_bytes: PositiveInt = 20 * 2**20
    max_document_pages: PositiveInt = 1_000
    max_unpacked_bytes: PositiveInt = 100 * 2**20
    max_parse_seconds: PositiveFloat = 60
    max_parse_bytes: PositiveInt = 2**30
    max_voice_seconds: PositiveInt = 15 * 60
    max_import_bytes: PositiveInt = 2 * 2**30
    max_messages_per_minute: PositiveInt = 60
    max_reminders: PositiveInt = 5_000
    max_passed_on_per_hour: PositiveInt = 60
    min_repeat_seconds: PositiveInt = 60
    max_waiting_messages: PositiveInt = 50_000
    max_model_calls: PositiveInt = 64
    max_index_bytes: PositiveInt = 100 * 2**20

    learn_after_seconds: NonNegativeFloat | None = None
    dream_calls: PositiveInt = 30
    max_steps: PositiveInt = 16
    max_task_seconds: PositiveFloat = 600
    max_task_tokens: PositiveInt = 150_000
    mcp_config: Location | None = None
    searxng_url: Url | None = None
    brave_key: SecretStr | None = None
    brave_url: Url | None = None
    allowed_hosts: Annotated[tuple[str, ...], CommaSeparated] = ()

    web_host: str = "127.0.0.1"
    web_port: Annotated[int, Field(ge=0, le=65535)] = 8765
    web_url: Url | None = None
    metrics_token: SecretStr | None = None
    speech_model: str = "openai/whisper-base"
    speech_url: Url | None = None
    speech_key: SecretStr | None = None
    voices: Annotated[tuple[Annotated[str, AfterValidator(_voice)], ...], CommaSeparated] = (
        "en_US-ljspeech-medium",
        "zh_CN-huayan-medium",
    )
    model_sees: bool = True

    daily_nudges: NonNegativeInt = 3
    quiet_from: time = time(22)
    quiet_until: time = time(8)

    @model_validator(mode="after")
    def _slack_needs_both_tokens(self) -> Self:
        listens = self.slack_app_token or self.slack_signing_secret
        if self.slack_bot_token and not listens:
            raise ValueError("SLACK_BOT_TOKEN is set, but Slack also needs SLACK_APP_TOKEN (it starts with xapp-)")
        if listens and not self.slack_bot_token:
            raise ValueError("Slack also needs SLACK_BOT_TOKEN (it starts with xoxb-)")
        return self

    @model_validator(mode="after")
    def _matrix_needs_its_homeserver(self) -> Self:
        if self.matrix_access_token and not self.matrix_homeserver:
            raise ValueError("MATRIX_ACCESS_TOKEN is set, but Matrix also needs MATRIX_HOMESERVER")
        return self

    @model_validator(mode="after")
    def _has_one_daily_budget(self) -> Self:
        if self.daily_tokens and "daily_budget" in self.model_fields_set:
            raise ValueError("KITH_DAILY_BUDGET and KITH_DAILY_TOKENS both set the daily budget, so remove one")
        return self

    @property
    def matrix_keys(self) -> Path:
        return self.home / "matrix"

    @property
    def platforms(self) -> list[str]:
        return [platform for platform, setting in PLATFORMS.items() if getattr(self, setting)]

    def without_models(self) -> Self:
        return self.model_copy(update={"model": "none", "memory_model": None, "fallback_model": None})

    @property
    def task_seconds(self) -> float:
        """A task's time limit. Unless `max_task_seconds` is set, it grows with a slow model's timeout."""
        given = "max_task_seconds" in self.model_fields_set
        return self.max_task_seconds if given else max(self.max_task_seconds, 3 * self.model_timeout)

    @property
    def backs_up_daily(self) -> bool:
        return bool(self.backup_folder or not self.mongodb_url) if self.backup_daily is None else self.backup_daily

    @property
    def backups(self) -> Path:
        return self.backup_folder or self.home / "backups"

    @property
    def mcp_file(self) -> Path:
        return self.mcp_config or self.home / "mcp.json"

    @property
    def secrets(self) -> list[str]:
        """Everything that must never reach a log."""
        values = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        return values + [value for name, value in os.environ.items() if name.endswith("_API_KEY") and value]
