"""Checks the page's forms for secrets.

A form that holds one comes back with three buttons: seal it, forget it, or declare it no secret. Each sends the form
again. Until then the text stays in the browser, and nothing is stored.
"""

from dataclasses import dataclass, replace

from fastapi import HTTPException
from pydantic import TypeAdapter

from adapters.common.markdown import plain
from bot.core import Container, UserContext
from bot.core.turn_factory import TurnFactory
from bot.features.secrets import formatting
from bot.features.secrets.gate import SecretGate
from bot.features.secrets.models import LabelledValue
from bot.features.secrets.service import SecretService, labelled_values
from bot.infra.keyring import Keyring, KeyUnavailable
from memory.text.secrets import masked

_STORED_FIELDS = ("text", "title", "what", "name", "place")
_NO_SECRET, _TO_SEAL = "no_secret", "to_seal"
_VALUES = TypeAdapter(list[LabelledValue])

Fields = dict[str, str]


@dataclass
class SecretInForm(Exception):
    user: UserContext
    path: str
    forms: dict[str, Fields]  # Each button's decision maps to the fields that it sends.


async def check_for_secrets(container: Container, user: UserContext, path: str, fields: Fields) -> UserContext:
    """Returns the user with the values that they have cleared. Raises `SecretInForm` if they must be asked first."""
    masked_fields, values = dict(fields), list[LabelledValue]()
    for name in _STORED_FIELDS & fields.keys():
        user, found = await container[SecretGate].find_uncleared(user, fields[name])
        # A value that the page held before this edit is not asked about again.
        found = [secret for secret in found if secret.value not in fields.get("base", "")]
        masked_fields[name] = masked(fields[name], found)
        values += labelled_values(fields[name], found)
    if not values or _NO_SECRET in fields:
        return replace(user, cleared=(*user.cleared, *(labelled.value for labelled in values)))
    forms = {"forget": masked_fields, "clear": fields | {_NO_SECRET: "true"}}
    try:
        sealed = await container[Keyring].seal(_VALUES.dump_json(values).decode())
    except KeyUnavailable:
        raise SecretInForm(user, path, forms) from None
    raise SecretInForm(user, path, {"seal": masked_fields | {_TO_SEAL: sealed}, **forms})


async def seal_if_chosen(container: Container, user: UserContext, fields: Fields) -> str:
    """Seals the form's secrets if the person chose that. Returns the notice for them, or else ""."""
    if _TO_SEAL not in fields:
        return ""
    try:
        values = _VALUES.validate_json(await container[Keyring].open(fields[_TO_SEAL]))
    except (KeyUnavailable, ValueError):
        raise HTTPException(400) from None

    sealing = await container[TurnFactory].run(user, lambda turn: container[SecretService].seal(turn, None, values))
    return plain(formatting.sealed(user, sealing).text)
