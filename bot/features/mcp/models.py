"""The MCP servers that the owner lists in mcp.json."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import jsonc
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from bot.core import UserContext
from bot.infra.errors import SetupError, first_problem
from bot.infra.settings import read_text

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]+?)(?::-(?P<default>[^}]*))?\}")
# These keys tell other clients what needs no approval, or only describe. Kith loses nothing by passing over them.
_HARMLESS_KEYS = {"alwaysAllow", "autoApprove", "trust", "description", "name"}


class ServerConfig(BaseModel):
    """An entry of `mcpServers`, as other MCP clients write it, with four keys of Kith's own."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "sse"] | None = Field(None, validation_alias=AliasChoices("type", "transport"))
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    env_file: str | None = Field(None, validation_alias="envFile")
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    disabled: bool = False
    enabled: bool = True
    only_tools: list[str] | None = Field(None, validation_alias="includeTools")
    hidden_tools: list[str] = Field([], validation_alias=AliasChoices("excludeTools", "disabledTools"))

    people: Literal["owners", "everyone"] | list[str] = "owners"
    rooms: Literal["all"] | list[str] = []
    read_only: list[str] = []  # These tools need no approval. A server's own claim to be harmless is not enough.
    seconds: float = Field(60, gt=0, allow_inf_nan=False)

    @field_validator("type", mode="before")
    @classmethod
    def _spell_type(cls, value: Any) -> Any:
        spelled = re.sub("[-_ ]", "", value).lower() if isinstance(value, str) else value
        return {"streamablehttp": "http", "local": "stdio", "remote": None}.get(str(spelled), spelled)

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"the type {self.type} needs a {'url' if self.command else 'command'}")
        return self

    @property
    def unknown_keys(self) -> list[str]:
        return [key for key in self.model_extra or () if key not in _HARMLESS_KEYS]

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        """Fills in each `${NAME}`, `${env:NAME}` and `${NAME:-default}`. Raises `SetupError` if one is not set."""

        def value_of(found: re.Match[str]) -> str:
            if (value := {"userHome": str(Path.home()), **variables}.get(found["name"], found["default"])) is None:
                raise SetupError(f"{found[0]} is not set. Set it in the environment or in .env, or write its value.")
            return value

        def filled(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: filled(each) for key, each in value.items()}
            return list(map(filled, value)) if isinstance(value, list) else value and _VARIABLE.sub(value_of, value)

        names = ("command", "args", "env", "env_file", "cwd", "url", "headers")
        return self.model_copy(update={name: filled(getattr(self, name)) for name in names})

    def offers(self, tool: str) -> bool:
        return tool not in self.hidden_tools and (self.only_tools is None or tool in self.only_tools)

    def permits(self, user: UserContext) -> bool:
        if isinstance(self.people, list):
            is_allowed = any(account.key in self.people for account in user.person.accounts)
        else:
            is_allowed = self.people == "everyone" or user.is_owner
        return is_allowed and (user.room is None or self.rooms == "all" or user.room.id in self.rooms)


class _File(BaseModel):
    mcpServers: dict[str, ServerConfig] = Field(validation_alias=AliasChoices("mcpServers", "servers"))


def read_servers(path: Path) -> dict[str, ServerConfig]:
    """The file may have comments and trailing commas, as VS Code's does."""
    if not (text := read_text(path).strip()):
        return {}
    try:
        servers = _File.model_validate(jsonc.loads(text)).mcpServers
    except ValidationError as error:
        raise SetupError(f"{path} is wrong at {first_problem(error)}.") from None
    except json.JSONDecodeError as error:
        raise SetupError(f"{path} is not valid JSON: {error}.") from None
    return {name: config for name, config in servers.items() if config.enabled and not config.disabled}
