"""The MCP servers that the owner lists in mcp.json."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from bot.core import UserContext
from bot.infra.errors import SetupError, first_problem
from bot.infra.settings import read_text


class ServerConfig(BaseModel):
    """An entry of `mcpServers`, as other MCP clients write it, with four keys of Kith's own."""

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    disabled: bool = False

    people: Literal["owners", "everyone"] | list[str] = "owners"
    rooms: Literal["all"] | list[str] = []
    read_only: list[str] = []  # These tools need no approval. A server's own claim to be harmless is not enough.
    seconds: float = 60

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        return self

    def permits(self, user: UserContext) -> bool:
        if isinstance(self.people, list):
            is_allowed = any(account.key in self.people for account in user.person.accounts)
        else:
            is_allowed = self.people == "everyone" or user.is_owner
        return is_allowed and (user.room is None or self.rooms == "all" or user.room.id in self.rooms)


class _File(BaseModel):
    mcpServers: dict[str, ServerConfig]


def read_servers(path: Path) -> dict[str, ServerConfig]:
    if not (text := read_text(path).strip()):
        return {}
    try:
        servers = _File.model_validate(json.loads(text)).mcpServers
    except ValidationError as error:
        raise SetupError(f"{path} is wrong at {first_problem(error)}.") from None
    except json.JSONDecodeError as error:
        raise SetupError(f"{path} is not valid JSON: {error}.") from None
    return {name: config for name, config in servers.items() if not config.disabled}
