import re
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import httpx
import pytest

from bot.entrypoints.web.serving import serving
from bot.features.web_chat.channel import WebChannel
from tests.talking import judges, learns


class Browser(httpx.AsyncClient):
    """Keeps cookies and fills in the form token, as a person's browser does."""

    async def text(self, path):
        response = await self.get(path)
        assert response.status_code == 200, path
        return response.text

    async def form(self, **fields):
        return {"form_token": re.search(r'name="form_token" value="(\w+)"', await self.text("/account"))[1], **fields}

    async def submit(self, path, **fields):
        return await self.post(path, data=await self.form(**fields))


class Web:
    def __init__(self, talk, url, stack):
        self.talk, self.url, self._stack = talk, url, stack

    async def link(self, user="ana"):
        return self.url + urlsplit(re.search(r"http\S+", (await self.talk("/web", user)).text)[0]).path

    async def stranger(self):
        # The first search loads a model, which takes longer than the client would wait on a busy machine.
        browser = Browser(base_url=self.url, follow_redirects=True, trust_env=False, timeout=60)
        return await self._stack.enter_async_context(browser)

    async def signed_in(self, user="ana"):
        browser = await self.stranger()
        assert (await browser.post(await self.link(user))).status_code == 200
        return browser

    async def fact(self, words, user="ana"):
        facts = await self.talk.kith.memory.facts.list(await self.talk.scope(user))
        return next(fact for fact in facts if words in fact.text)


@pytest.fixture
async def web(start, request):
    """A test may give further settings as an indirect parameter."""
    talk = await start(owners=("replay:ana",), **getattr(request, "param", {}))
    talk.kith.attach(talk.kith.get(WebChannel))
    async with AsyncExitStack() as stack:
        yield Web(talk, await stack.enter_async_context(serving(talk.kith.container, "127.0.0.1", 0)), stack)


@pytest.fixture
async def lived_in(web, model):
    """Ana has talked for a while: one fact has changed, one is in doubt, and one was said in a room."""
    talk = web.talk

    def about(*entities, **fields):
        return {"entities": [dict(zip(("name", "kind", "role"), each, strict=False)) for each in entities], **fields}

    learns(
        model,
        Leeds=about(("Leeds", "place")),
        Porto=about(("Porto", "place")),
        Mia=about(("Mia", "person", "daughter"), ("Riverside School", "organisation")),
        Tomás=about(("Tomás", "person", "brother"), ("Madrid", "place")),
        Biscuit=about(("Biscuit", "pet", "dog")),
        Lumen=about(("Lumen Labs", "organisation", "employer")),
        peanuts={"kind": "safety"},
    )
    for said in (
        "I live in Leeds",
        "I work at Lumen Labs as a product designer",
        "My daughter Mia is in her second year at Riverside School",
        "I'm allergic to peanuts",
        "My brother Tomás lives in Madrid",
        "I'm vegetarian",
    ):
        await talk(said)
        await talk.wait(days=9)
    await talk("Our dog Biscuit is a beagle", room="Family")
    judges(model, "replaces", "Leeds")
    await talk("I moved to Porto, near the river")
    model.structured["judge"] = lambda request: {
        "verdicts": [
            {"known": int(number), "relation": "replaces", "sure": False}
            for number in re.findall(r"^(\d+)\. .*vegetarian", request.last, re.M)
        ]
    }
    await talk("I eat fish now and then")
    model.structured["judge"] = {}
    await talk("/pin peanuts")
    await talk("/remind me every Monday at 18:00 to put the bins out")
    await talk("/remind me tomorrow at 9 to book the vet")
    return web
