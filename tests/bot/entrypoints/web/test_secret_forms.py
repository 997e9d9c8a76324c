"""Secrets that are typed into the page."""

import html
import re


async def choose(browser, question, decision):
    """Send the form behind one of the question's buttons."""
    path, body = re.search(rf'action="(\S+)"[^>]* id="{decision}">(.*?)</form>', question.text, re.DOTALL).groups()
    fields = {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', body)}
    return await browser.post(path, data=fields)


async def test_a_form_with_a_secret_comes_back_as_a_question(web, everything_stored):
    ana, card = await web.signed_in(), "4111 1111 1111 1111"
    asked = await ana.submit("/notes", title="Haus", text="Müll am Montag, WLAN-Kennwort: Sonnenblume2019!")
    assert "Sealed for you alone" in (await choose(ana, asked, "seal")).text
    assert "Müll am Montag, WLAN-Kennwort: [secret]" in (await web.talk("/wiki Haus")).text
    assert "Sonnenblume2019!" in (await web.talk("/secrets wlan")).text

    await choose(ana, await ana.submit("/lists", name="shop", action="add", text="try Zebra991x"), "forget")
    assert "try [secret]" in await ana.text("/rooms")
    await choose(ana, await ana.submit("/facts", text=f"The test card is {card}"), "clear")
    assert (await web.fact("test card")).text == f"The test card is {card}"
    stored = await everything_stored()
    assert "sonnenblume" not in stored and "zebra991x" not in stored


async def test_the_pages_chat_shows_a_sealed_value_without_storing_it(web, everything_stored):
    ana = await web.signed_in()

    async def send(**fields):
        await ana.submit("/chat", **fields)
        await web.talk.kith.worker.drain()
        return await ana.text("/chat/lines")

    asked = await send(text="the wifi password is Zebra991x")
    await send(button=re.search(r'value="([\w:]+)">Keep it sealed', asked)[1])
    assert "wifi password: Zebra991x" in await send(text="what's the wifi password?")
    assert "zebra991x" not in await everything_stored()
