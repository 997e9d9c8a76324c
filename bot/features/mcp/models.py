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
    read_only: list[str] = []  # tools that need no approval. A server's own claim to be harmless is not enough.
    seconds: float = 60

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a command or a url")
        return self

    def permits(self, user: UserContext) -> bool:
        named = isinstance(self.people, list) and any(account.key in self.people for account in user.person.accounts)
        person = named or self.people == "everyone" or (self.people == "owners" and user.is_owner)
        return person and (user.room is None or self.rooms == "all" or user.room.id in self.rooms)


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
