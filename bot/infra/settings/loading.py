"""Reads the settings. The environment takes precedence over `.env`, and that over `config.toml` in Kith's home."""

import difflib
import io
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from pydantic import ValidationError

from bot.infra.decoding import decode
from bot.infra.errors import SetupError
from bot.infra.settings.fields import PLATFORMS, Settings

_UNPREFIXED = (*PLATFORMS.values(), "slack_app_token", "slack_signing_secret", "matrix_homeserver")
_PASSPHRASE_WITH_A_COMMENT = re.compile(
    r"""^[ \t]*(?:export )?KITH_BACKUP_PASSPHRASE[ \t]*=[ \t]*[^\s'"#].*[ \t]#""", re.M
)


def variable(field: str) -> str:
    """Returns the name of a setting's environment variable."""
    return field.upper() if field in _UNPREFIXED else f"KITH_{field.upper()}"


_FIELDS = {variable(field): field for field in Settings.model_fields}


def environment() -> dict[str, str]:
    """Returns the variables that are set, in the environment or in `.env`."""
    dotenv = read_text(Path(".env"))
    if _PASSPHRASE_WITH_A_COMMENT.search(dotenv):  # A truncated passphrase would be noticed only at a restore.
        raise SetupError("In .env, put KITH_BACKUP_PASSPHRASE in quotes, since its # would start a comment.")
    return _non_empty(dotenv_values(stream=io.StringIO(dotenv), interpolate=False)) | _non_empty(os.environ)


def load_settings() -> Settings:
    """Returns the settings, or raises `SetupError`. Providers' keys are put in the environment for their SDKs."""
    variables = environment()
    home = Path(variables.get("KITH_HOME") or Settings.model_fields["home"].default).expanduser()
    variables = read_config(home / "config.toml") | variables
    for name, value in variables.items():
        if name.endswith(("_API_KEY", "_BASE_URL")):
            os.environ[name] = str(value)
    return parse_settings(variables)


def parse_settings(variables: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate({_FIELDS[name]: value for name, value in variables.items() if name in _FIELDS})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            cause = f"{variable(str(first['loc'][0]))} is wrong: {cause[0].lower()}{cause[1:]}"
        raise SetupError(f"{cause}.") from None


def read_config(path: Path) -> dict[str, Any]:
    """Returns the file's settings under their variables' names. `model` and `KITH_MODEL` are the same key."""
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}. Text values need straight quotes.") from None
    variables = {}
    for key, value in table.items():
        name = key.strip().upper().replace("-", "_")
        name = f"KITH_{name}" if f"KITH_{name}" in _FIELDS else name
        if name not in _FIELDS and not name.endswith(("_API_KEY", "_BASE_URL")):
            raise SetupError(f"{path} has an unknown setting, {key}.{suggestion(name)}")
        variables[name] = value
    return _non_empty(variables)


def unknown_variables() -> list[str]:
    return [name for name in os.environ if name.startswith("KITH_") and name not in _FIELDS]


def suggestion(name: str) -> str:
    close = difflib.get_close_matches(name if name.startswith("KITH_") else f"KITH_{name}", _FIELDS, n=1, cutoff=0.7)
    return f" Did you mean {close[0]}?" if close else ""


def _non_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    return {name: value for name, value in trimmed.items() if value not in (None, "")}


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
