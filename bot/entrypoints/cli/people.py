"""kith people"""

from adapters.events import Account
from bot.app import Kith
from bot.core import PersonRepository
from bot.core.identity.models import is_owner_account
from bot.core.identity.repository import RoomRepository
from bot.core.services.data_changes.models import ForgetPerson
from bot.core.services.data_changes.service import DataChangeService
from bot.core.services.people.private_access import PrivateAccess
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.cli.acting import acting_person, find_person, without_model
from bot.entrypoints.cli.console import printable
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService
from bot.features.web_access.service import WebAccessService
from bot.infra.errors import SetupError
from bot.infra.settings import PLATFORMS, Settings
from bot.runtime.data_changes.waiting import DataChangeWaiter


async def show(settings: Settings) -> None:
    async with without_model(settings) as kith:
        people, rooms = await kith.get(PersonRepository).everyone(), kith.get(RoomRepository)
        for person in people:
            standing = "left" if person.left else "owner" if person.is_owner(settings.owners) else "member"
            role = "removed" if person.removed else standing
            accounts = ", ".join(account.key for account in person.accounts)
            print(f"{person.id}  {role:7}  {printable(person.name)}  ({accounts})")
        for room in await rooms.all():
            state = "listening" if room.listening else "admitted" if await rooms.is_admitted(room) else "owners only"
            print(f"room {room.id}  {state}  {printable(room.title)}")
        if not people:
            print("Nobody has written to this Kith yet.")


async def invite(settings: Settings) -> None:
    async with without_model(settings) as kith:
        code = await kith.get(CodeRepository).issue("invite")
        print(f"Have them send Kith this code in a private chat, within seven days: {code}")


async def admit(settings: Settings, who: str, owner: bool) -> None:
    platform, _, id = who.partition(":")
    async with without_model(settings) as kith:
        if not owner and await _set_room_admitted(kith, who, True):
            return
        people, is_account = kith.get(PersonRepository), platform in PLATFORMS and id
        person = await (people.admit(Account(platform=platform, id=id)) if is_account else find_person(kith, who))
        await kith.get(AccountService).set_removed(person, False)
        person = await kith.get(PrivateAccess).invite(person)
        person = await people.update(person, pending=False, paired=person.paired or owner)
        print(f"{printable(person.name)} is {'an owner' if person.is_owner(settings.owners) else 'let in'}.")


async def remove(settings: Settings, who: str, erase: bool) -> None:
    async with without_model(settings) as kith:
        if not erase and await _set_room_admitted(kith, who, False):
            return
        person = await find_person(kith, who)
        if not any(is_owner_account(account, settings.owners) for account in person.accounts):
            await kith.get(AccountService).set_removed(person, True)
        elif not erase:
            raise SetupError(f"{who} owns this Kith through KITH_OWNERS or the terminal, and cannot be shut out.")
        if erase:
            await kith.get(DataChangeService).submit(ForgetPerson(person=person.id), people=[person])
            await kith.get(DataChangeWaiter).finish(person.id)
        print(f"{printable(person.name)} is {'erased' if erase else 'shut out. Their data is kept'}.")


async def _set_room_admitted(kith: Kith, id: str, admitted: bool) -> bool:
    """Returns False if no room has this id. A room that Kith is no longer in can be closed only from here."""
    if room := await kith.get(RoomRepository).get(id):
        await kith.get(AccountService).set_room_admitted(room, admitted)
        print(f"The room {printable(room.title)} is {'let in' if admitted else 'closed. Its data is kept'}.")
    return room is not None


async def sign_in_link(settings: Settings, who: str | None) -> None:
    async with without_model(settings) as kith:
        user, access = kith.get(TurnFactory).user(await acting_person(kith, who)), kith.get(WebAccessService)
        print(f"{await access.base_url()}/enter/{await access.issue(user, 'link')}")
