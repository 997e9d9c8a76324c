"""kith people"""

from adapters.events import Account
from bot.core.erasure import erase_person
from bot.entrypoints.cli.acting import find, without_model
from bot.entrypoints.cli.console import printable
from bot.infra.errors import SetupError
from bot.infra.settings import PLATFORMS, Settings


async def show(settings: Settings) -> None:
    async with without_model(settings) as core:
        people = await core.people.everyone()
        for person in people:
            role = "removed" if person.removed else "owner" if core.people.is_owner(person) else "member"
            accounts = ", ".join(account.key for account in person.accounts)
            print(f"{person.id}  {role:7}  {printable(person.name)}  ({accounts})")
        for room in await core.rooms.all():
            state = (
                "listening" if room.listening else "admitted" if await core.rooms.is_admitted(room) else "owners only"
            )
            print(f"room {room.id}  {state}  {printable(room.title)}")
        if not people:
            print("Nobody has written to this Kith yet.")


async def invite(settings: Settings) -> None:
    async with without_model(settings) as core:
        print(f"Have them send Kith this code in a private chat, within seven days: {await core.codes.issue('invite')}")


async def admit(settings: Settings, who: str, owner: bool) -> None:
    platform, _, id = who.partition(":")
    async with without_model(settings) as core:
        is_account = platform in PLATFORMS and id
        person = await (core.people.admit(Account(platform=platform, id=id)) if is_account else find(core, who))
        await core.people.update(person, removed=False, pending=False, paired=person.paired or owner)
        print(f"{printable(person.name)} is {'an owner' if core.people.is_owner(person) else 'let in'}.")


async def remove(settings: Settings, who: str, erase: bool) -> None:
    async with without_model(settings) as core:
        person = await find(core, who)
        if erase:
            await erase_person(core, person)
        elif any(map(core.people.owns, person.accounts)):
            raise SetupError(f"{who} owns this Kith through KITH_OWNERS or the terminal, and cannot be shut out.")
        else:
            await core.people.update(person, removed=True, paired=False)
        print(f"{printable(person.name)} is {'erased' if erase else 'shut out. Their data is kept'}.")
