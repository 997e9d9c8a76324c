"""In Chromium. With SCREENSHOTS set to a folder, each page is also saved there."""

import os
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from tests.chromium import chromium

MARKUP = "<img src=x onerror=alert(1)><b>I like **tea**</b>"

expect.set_options(timeout=30_000)


@pytest.fixture
async def browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        yield browser
        await browser.close()


async def signed_in(browser, web, **device):
    page = await browser.new_page(**device)
    await page.goto(await web.link())
    await expect(page.get_by_role("button")).to_be_focused()  # autofocus comes after the load
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("navigation")).to_be_visible()
    return page


async def test_a_fact_is_added_corrected_and_forgotten_by_keyboard_and_stays_text(web, browser):
    page = await signed_in(browser, web)

    async def tab_to(target):
        for _ in range(30):
            await page.keyboard.press("Tab")
            if await target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"{target} cannot be reached by keyboard")

    async def use(target):
        await tab_to(target)
        async with page.expect_navigation():
            await page.keyboard.press("Enter")

    await tab_to(page.get_by_label("Something to remember"))
    await page.keyboard.type(MARKUP)
    await use(page.get_by_role("button", name="Remember"))
    await use(page.get_by_role("link", name=MARKUP))
    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert await page.locator("main img, main b").count() == 0

    await page.get_by_label("Correct it").fill("I like coffee")
    await use(page.get_by_role("button", name="Save"))
    await expect(page.locator(".timeline li")).to_contain_text(["I like coffee", MARKUP])
    await use(page.get_by_role("link", name="Forget"))
    await use(page.get_by_role("button", name="Forget"))
    assert (await web.talk.wait(seconds=1)).facts == {}


async def test_the_chat_is_the_private_conversation_with_files_and_buttons(web, browser):
    await web.talk("/remember my locker is number 12")
    page = await signed_in(browser, web, viewport={"width": 360, "height": 820})
    await page.goto(f"{web.url}/chat")
    chat, box = page.get_by_role("log"), page.get_by_label("Message Kith")

    async def sent(action):
        async with page.expect_response(lambda response: response.request.method == "POST"):
            await action
        await expect(box).to_be_empty()
        await web.talk.wait(seconds=5)

    await box.fill(MARKUP)
    await sent(box.press("Enter"))
    await expect(chat).to_contain_text(MARKUP)
    assert await chat.locator("img, b").count() == 0

    file = {"name": "lease.txt", "mimeType": "text/plain", "buffer": b"The lease ends in June."}
    await page.get_by_label("Files to send").set_input_files(file)
    await sent(page.get_by_role("button", name="Send", exact=True).click())
    assert "lease" in (await web.talk("/documents")).text

    await box.fill("/forget locker")
    await sent(box.press("Enter"))
    await sent(chat.get_by_role("button", name="Forget").first.click())
    assert await web.talk.kith.memory.facts.list(await web.talk.scope()) == []


async def test_every_page_fits_a_phone_and_a_desk_and_loads_nothing_from_elsewhere(lived_in, browser):
    web, grounds, requests, complaints = lived_in, set(), [], []
    pages = {"memory": "/", "fact": f"/facts/{(await web.fact('Porto')).id}"}
    pages |= {name: f"/{name}" for name in ("chat", "rooms", "graph", "agenda", "tasks", "library", "account", "owner")}
    for said in ("/list shopping: add saffron", "/todo add book the ferry by Friday", "/decisions add holiday: Skye"):
        await web.talk(said, room="Family")
    for said in (
        "every Monday 16:30 Piano; who: Lena; takes: Jonas; place: music school",
        "Monday 16:15 Vet; who: Jonas",
    ):
        await web.talk(f"/event {said}", room="Family")
    for width, scheme, language in ((1180, "light", "en"), (360, "dark", "zh")):
        await web.talk(f"/language {language}")
        page = await signed_in(browser, web, viewport={"width": width, "height": 820}, color_scheme=scheme)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        for name, path in pages.items():
            assert (await page.goto(web.url + path)).ok
            for summary in await page.locator("details.card > summary, .row:has-text('Vet') summary").all():
                await summary.click()
            assert await page.evaluate("document.documentElement.scrollWidth") <= width, name
            grounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                await page.screenshot(path=Path(folder) / f"{name}-{scheme}.png", full_page=True)
    assert (len(grounds), complaints) == (2, [])
    assert all(url.startswith(web.url) for url in requests)
