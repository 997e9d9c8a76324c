"""The gate for the page's forms. One that holds a secret comes back with three buttons, each of which sends it again.

Nothing is stored meanwhile: the words wait in the browser.
"""

from dataclasses import dataclass, replace

from fastapi import HTTPException
from pydantic import TypeAdapter

from adapters.common.markdown import plain
from bot.core import Container, UserContext
from bot.features.secrets import formatting
from bot.features.secrets.gate import SecretGate
from bot.features.secrets.models import LabelledValue
from bot.features.secrets.service import SecretService, labelled_values
from bot.infra.database import Transactions
from bot.infra.keyring import Keyring, KeyUnavailable
from memory.text.secrets import masked

_TYPED = ("text", "title", "what", "name")  # the fields whose words are stored
_NO_SECRET, _TO_SEAL = "no_secret", "to_seal"
_VALUES = TypeAdapter(list[LabelledValue])

Fields = dict[str, str]


@dataclass
class SecretInForm(Exception):
    user: UserContext
    path: str
    forms: dict[str, Fields]  # what each button sends, by its decision


async def cleared_to_send(container: Container, user: UserContext, path: str, fields: Fields) -> UserContext:
    """The user, with the values of the form that are no secret. Raises `SecretInForm` if they have yet to say."""
    with_marks, values = dict(fields), list[LabelledValue]()
    for name in _TYPED & fields.keys():
        user, found = await container[SecretGate].look(user, fields[name])
        found = [each for each in found if each.value not in fields.get("base", "")]  # a page that is edited had these
        with_marks[name] = masked(fields[name], found)
        values += labelled_values(fields[name], found)
    if not values or _NO_SECRET in fields:
        return replace(user, cleared=(*user.cleared, *(each.value for each in values)))
    forms = {"forget": with_marks, "clear": fields | {_NO_SECRET: "true"}}
    try:
        sealed = await container[Keyring].seal(_VALUES.dump_json(values).decode())
    except KeyUnavailable:
        raise SecretInForm(user, path, forms) from None
    raise SecretInForm(user, path, {"seal": with_marks | {_TO_SEAL: sealed}, **forms})


async def seal_if_chosen(container: Container, user: UserContext, fields: Fields) -> str:
    """Returns what the person is told."""
    if _TO_SEAL not in fields:
        return ""
    try:
        values = _VALUES.validate_json(await container[Keyring].open(fields[_TO_SEAL]))
    except (KeyUnavailable, ValueError):
        raise HTTPException(400) from None

    sealing = await container[Transactions].transaction(lambda: container[SecretService].seal(user, None, values))
    return plain(formatting.sealed(user, sealing).text)
