"""Replays a team's story with the configured model, serving the supplier's page, and prints the talk and the wiki.

python -m benchmarks.story
"""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.support import scratch_store
from bot.entrypoints.replay.script import ScriptLine, parse
from bot.entrypoints.replay.session import ReplaySession, Report, open_replay
from bot.infra.settings import load_settings
from tests.stand_ins.site import Site

DATA = Path(__file__).parent / "data"


def supplier_page(delivery: str, visit: int) -> str:
    return f"""<html><title>Oakline Timber order 1182</title><body><nav>Home | Shop</nav>
        <h1>Order status</h1><p>Order 1182 from Oakline Timber is for 40 oak panels.</p>
        <p>The oak panels are due for delivery on {delivery} 2027.</p>
        <div class="ad-banner">Save {visit}% on varnish!</div><p>Last updated: 10 March 2027 09:{visit}</p>"""


async def play(session: ReplaySession, site: Site) -> AsyncIterator[tuple[ScriptLine, Report]]:
    """The delivery date changes before the line in which nobody speaks."""
    site.pages["/order"] = supplier_page("12 April", 10)
    script = (DATA / "supplier-story.jsonl").read_text(encoding="utf-8").replace("SUPPLIER", f"{site.url}/order")
    for number, line in enumerate(map(parse, script.splitlines()), 1):
        if line.text is None and line.file is None:
            site.pages["/order"] = supplier_page("26 April", 35)
        yield line, await session.play(line.model_copy(update={"file": line.file and DATA / line.file}), number)


async def main() -> None:
    async with Site() as site, scratch_store() as store:
        settings = load_settings().model_copy(update={"allowed_hosts": (site.host,), "timezone": "Europe/Lisbon"})
        async with open_replay(settings, store) as session:
            await session.kith.ready()
            async for line, report in play(session, site):
                print(f"\n>>> {line.user}: {line.text or line.file or line.id}", flush=True)
                for sent in report["sent"]:
                    print(sent["text"], sent["buttons"] or "", flush=True)
            for file in sorted(session.kith.settings.home.glob("pages/room-*/**/*.md")):
                print(f"\n===== {file.parent.name}/{file.name}\n{file.read_text(encoding='utf-8')}")


if __name__ == "__main__":
    asyncio.run(main())
