"""kith dream"""

from adapters.common.markdown import plain
from bot.app import open_kith
from bot.core.context import Asker
from bot.entrypoints.cli.acting import acting_person
from bot.entrypoints.cli.console import printable
from bot.features.wiki.dreams import begin, report
from bot.features.wiki.folders import Folders
from bot.infra.settings import Settings


async def dream(settings: Settings, who: str | None) -> None:
    """It takes the same lane as a running Kith would, so the two never dream in one space at once."""
    async with open_kith(settings, patient=True) as kith:
        core = kith.core
        people = [await acting_person(core, who)] if who else await core.people.everyone()
        askers = [Asker(core, person) for person in people if not person.removed]
        for room in [] if who else await core.rooms.all():
            members = [person for person in await core.people.everyone(room.id) if not person.removed]
            askers += [Asker(core, person, room.place, room) for person in members[:1]]
        mirror = Folders(core).mirror
        for asker in askers:
            before = await core.memory.dreams.latest(asker.scope)
            await kith.worker.run_lane(await begin(asker, asked=False))
            after = await core.memory.dreams.latest(asker.scope)
            print(printable(asker.room.title if asker.room else asker.person.name))
            print(plain(report(asker, None if after == before else after)))
            print(f"{mirror.folder(asker.scope.space)}\n" if after else "")
        if not askers:
            print("Nobody has talked to Kith yet, so there is nothing to dream of.")
