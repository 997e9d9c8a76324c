"""The web page and MCP refuse what the chat refuses, and say why."""

import re

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from bot.entrypoints.mcp import McpTools
from tests.bot.groups.test_outages import outage
from tests.talking import learns


async def test_a_leaver_spends_no_tokens_and_can_still_export_and_erase(web, model):
    talk = web.talk
    await talk.room("team", "ana", "bo")
    await talk("/remember I keep axolotls", "bo", room="team")
    browser, tools = await web.signed_in("bo"), McpTools(talk.kith, (await talk.person("bo")).id)
    await talk.room("team", "ana")
    model.requests.clear()

    for response in (await browser.submit("/facts", text="I row"), await browser.get("/search?q=axolotls")):
        assert response.status_code == 403 and "no longer in a room" in response.text
    for refused in (tools.remember, tools.recall):
        with pytest.raises(ToolError, match="no longer in a room"):
            await refused("I row")
    assert model.requests == [] and await tools.list_reminders() == []
    assert (await browser.submit("/account/export")).status_code == 200
    forgotten = await browser.submit(f"/facts/{(await web.fact('axolotls', 'bo')).id}/forget")
    assert forgotten.status_code == 200 and not await talk.kith.memory.facts.list(await talk.scope("bo"))


async def test_a_rooms_rule_and_an_outage_are_named(web, model):
    talk = web.talk
    await talk.room("forum", "ana", "bo")
    await talk("/moderate on", room="forum")
    learns(model, offsite={"subject": "the group", "communal": True})
    await talk("/remember The offsite is in Porto", "bo", room="forum")
    await talk("/pin offsite", room="forum")
    await talk("/remind me tomorrow at 9 to pack", "bo", room="forum")
    browser, tools = await web.signed_in("bo"), McpTools(talk.kith, (await talk.person("bo")).id)
    [reminder] = await tools.list_reminders()
    feed = re.search(r"/feeds/\w+\.ics", (await browser.submit("/agenda/feed")).text)[0]

    refused = await browser.submit(f"/facts/{(await web.fact('offsite', 'bo')).id}/pin", pinned="false")
    assert refused.status_code == 403 and "admin" in refused.text
    with outage(talk):
        assert (await browser.get(feed)).status_code == 503  # A calendar would drop the events that a feed lacks.
        export = await browser.submit("/account/export")
        assert export.status_code == 503 and "who is in the room" in export.text
        with pytest.raises(ToolError, match="who is in the room"):
            await tools.cancel_reminder(reminder.id)
    assert "pack" in await browser.text(feed)
