"""The Kith that a subcommand opens, and the person whom it acts for."""

import getpass
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from adapters.events import Account
from bot.app import Kith, open_kith
from bot.core import Person, PersonRepository
from bot.infra.errors import SetupError
from bot.infra.server_zone import server_zone
from bot.infra.settings import Settings
from bot.runtime.data_changes.waiting import DataChangeWaiter


@asynccontextmanager
async def without_model(settings: Settings) -> AsyncIterator[Kith]:
    async with open_kith(settings.without_models()) as kith:
        yield kith


async def find(kith: Kith, who: str) -> Person:
    """By account, by id, or by a name that only one person has."""
    people = kith.get(PersonRepository)
    if person := await people.by_account(who) or await people.get(who):
        return person
    named = [person for person in await people.everyone() if person.name.casefold() == who.casefold()]
    if len(named) != 1:
        raise SetupError(
            f"{who} names {'several people' if named else 'nobody'} here. `kith people` lists their accounts."
        )
    return named[0]


async def acting_person(kith: Kith, who: str | None) -> Person:
    """Whom a command acts for: the one named, or else the only one there is, or else the terminal's."""
    await kith.get(DataChangeWaiter).finish()
    if who:
        return await find(kith, who)
    people, account = kith.get(PersonRepository), local_account(kith.settings)
    known = await people.everyone(limit=2)
    if len(known) == 1:
        return known[0]
    if known and not await people.by_account(account.key):
        raise SetupError("Several people use this Kith. Name one with --person; `kith people` lists them.")
    return await people.admit(account)


def local_account(settings: Settings) -> Account:
    name = "You"
    with suppress(KeyError, OSError):
        name = getpass.getuser().title()
    return Account(platform="terminal", id="local", name=name, timezone=None if settings.timezone else server_zone())
