"""kith dream"""

from adapters.common.markdown import plain
from bot.app import open_kith
from bot.core import PersonRepository
from bot.core.identity.repository import RoomRepository
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.cli.acting import acting_person
from bot.entrypoints.cli.console import printable
from bot.features.wiki.consolidation import ConsolidationService
from bot.features.wiki.folders import FolderService
from bot.features.wiki.formatting import consolidation_report
from bot.infra.settings import Settings


async def dream(settings: Settings, who: str | None) -> None:
    """Runs consolidation in the lane that a running Kith would use, so the two never work on one space at once."""
    async with open_kith(settings, wait_for_downloads=True) as kith:
        people, turns = kith.get(PersonRepository), kith.get(TurnFactory)
        chosen = [await acting_person(kith, who)] if who else await people.everyone()
        users = [turns.user(person) for person in chosen if not person.removed]
        for room in [] if who else await kith.get(RoomRepository).all():
            members = [person for person in await people.everyone(room.id) if not person.removed]
            users += [turns.user(person, room) for person in members[:1]]
        for user in users:
            before = await kith.memory.dreams.latest(user.scope)
            await kith.worker.finish_lane(
                await kith.get(ConsolidationService).start(user, asked=False, with_prose=True)
            )
            after = await kith.memory.dreams.latest(user.scope)
            print(printable(user.room.title if user.room else user.person.name))
            print(plain(consolidation_report(user, None if after == before else after)))
            print(f"{kith.get(FolderService).mirror.folder(user.scope.space)}\n" if after else "")
        if not users:
            print("Nobody has talked to Kith yet, so there is nothing to dream of.")
