"""Opens Kith for a subcommand, and finds the person whom the subcommand acts for."""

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


async def find_person(kith: Kith, who: str) -> Person:
    """Finds a person by account, by id, or by a name that only one person has."""
    people = kith.get(PersonRepository)
    if person := await people.by_account(who) or await people.get(who):
        return person
    matches = [person for person in await people.everyone() if person.name.casefold() == who.casefold()]
    if len(matches) != 1:
        problem = "several people" if matches else "nobody"
        raise SetupError(f"{who} names {problem} here. `kith people` lists their accounts.")
    return matches[0]


async def acting_person(kith: Kith, who: str | None) -> Person:
    """Returns the person who was named, or else the only person there is, or else the terminal's user."""
    await kith.get(DataChangeWaiter).finish()
    if who:
        return await find_person(kith, who)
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
