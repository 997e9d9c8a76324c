"""How quickly the web pages come for a person with 2,000 facts. No language model is used.

Usage: python -m benchmarks.web_pages
"""

import asyncio
import time
from statistics import median

import httpx

from benchmarks.growth import say
from benchmarks.support import scratch_store
from bot.core import PersonRepository
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import open_replay
from bot.entrypoints.web.serving import serving
from bot.features.web_access.service import WebAccessService
from bot.infra.settings import Settings

_FACTS = 2000
_PAGES = ("/", "/search?q=hinges", "/chat", "/rooms", "/agenda", "/graph", "/library")


async def main() -> None:
    async with scratch_store() as store, open_replay(Settings(model="none", timezone="UTC"), store) as session:
        kith = session.kith
        await session.play(ScriptLine(user="ana", text="/help"), 0)
        [person] = await kith.get(PersonRepository).everyone(limit=1)
        user = kith.get(TurnFactory).user(person)
        await say(kith.memory, user.scope, range(_FACTS))
        await kith.memory.index_pending(user.scope)
        await session.play(ScriptLine(user="ana", text="/dream"), 1)
        async with (
            serving(kith.container, "127.0.0.1", 0) as url,
            httpx.AsyncClient(base_url=url, trust_env=False, timeout=120) as browser,
        ):
            await browser.post(f"/enter/{await kith.get(WebAccessService).issue(user, 'link')}")
            for page in _PAGES:
                times = []
                for _ in range(5):
                    start = time.perf_counter()
                    (await browser.get(page)).raise_for_status()
                    times.append(time.perf_counter() - start)
                print(f"{page:20} {median(times) * 1000:5.0f} ms", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
