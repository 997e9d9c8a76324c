import asyncio
import json
import re
import socket
import time
from contextlib import AsyncExitStack

import httpx
import pytest
from slack_sdk.signature import SignatureVerifier

from adapters.common.inbound import parse_command
from adapters.events import Message
from adapters.terminal.channel import PLACE
from bot.entrypoints.cli.acting import local_account
from bot.entrypoints.replay.channel import ReplayChannel
from bot.entrypoints.web.serving import LocalServer, serve_web, serving
from bot.features.web_access.repository import WEB_ADDRESSES
from bot.features.web_access.service import WebAccessService
from bot.infra.errors import SetupError
from bot.infra.settings import Settings
from tests.contract.serving import Serving, with_new_database
from tests.stand_ins.slack import SlackServer
from tests.stand_ins.telegram import TelegramServer


@pytest.fixture
async def client():
    async with httpx.AsyncClient(trust_env=False, follow_redirects=True) as client:
        yield client


async def eventually(find):
    async with asyncio.timeout(60):
        while not (found := await find()):
            await asyncio.sleep(0.05)
    return found


async def test_kith_serve_takes_webhooks_and_links_to_its_own_page(tmp_path, mongodb_url, cache, client):
    async with TelegramServer() as telegram, SlackServer() as slack:
        ana, bo = telegram.person("Ana"), slack.person("Bo")
        environment = telegram.environment | slack.environment | {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": "shh"}
        environment |= {"KITH_TELEGRAM_WEBHOOK_URL": f"{telegram.root}/hooks/telegram", "KITH_MODEL": "none"}
        environment |= {"KITH_MONGODB_URL": with_new_database(mongodb_url), "KITH_CACHE": str(cache)}
        environment |= {"KITH_METRICS_TOKEN": "count"}
        async with Serving(tmp_path, [], environment | {"KITH_OWNERS": f"{ana.key},{bo.key}"}) as kith:

            async def started():
                return (
                    telegram.connected.is_set() and "to Slack" in kith.log and re.search(r"page is at (.*)\.", kith.log)
                )

            url = (await eventually(started))[1]
            await telegram.command(ana, "web")
            hook, secret = (
                f"{url}/hooks/telegram",
                {"X-Telegram-Bot-Api-Secret-Token": telegram.webhook["secret_token"]},
            )
            assert (await client.post(hook, json=telegram.updates[0])).status_code == 401
            assert (await client.post(hook, content=b" " * (2**20 + 1), headers=secret)).status_code == 413
            assert (await client.post(hook, json=telegram.updates[0], headers=secret)).status_code == 200
            link = re.search(r"http://[\w.:/]+", (await telegram.wait_for("/enter/")).text)[0]
            assert "What Kith knows about you" in (await client.post(link)).text

            await slack.say(bo, "remember that I keep bees")
            body, at = json.dumps(slack.envelopes.popitem()[1]["payload"]), str(int(time.time()))
            signature = SignatureVerifier("shh").generate_signature(timestamp=at, body=body)
            signed = {
                "X-Slack-Request-Timestamp": at,
                "X-Slack-Signature": signature,
                "Content-Type": "application/json",
            }
            assert (await client.post(f"{url}/hooks/slack", content=body, headers=signed)).status_code == 200
            await slack.wait_for("bees")

            assert (await client.post(f"{url}/hooks/discord")).status_code == 404
            assert (await client.get(f"{url}/metrics")).status_code == 401
            metrics = await client.get(f"{url}/metrics", headers={"Authorization": "Bearer count"})
            assert 'kith_backlog_jobs{pool="turns:slack"} 0.0' in metrics.text
            kith.process.terminate()
            assert await kith.process.wait() == 0
            assert link.rpartition("/")[2] not in kith.log


async def test_without_the_web_role_only_the_probes_answer_and_only_on_a_chosen_port(offline, client):
    assert await serve_web(offline.kith.container, offline.kith.inbox, probes_only=True) is None
    async with serving(offline.kith.container, "127.0.0.1", 0, offline.kith.inbox, probes_only=True) as url:
        paths = ("healthz", "readyz", "metrics", "account", "static/kith.css")
        assert [(await client.get(f"{url}/{path}")).status_code for path in paths] == [200, 200, 200, 404, 404]


async def test_metrics_are_refused_to_whatever_may_have_come_through_a_proxy(offline, start, client):
    async with serving(offline.kith.container, "127.0.0.1", 0) as url:
        for headers in ({"X-Forwarded-For": "127.0.0.1"}, {"Forwarded": "for=x"}, {"Host": "kith.example.org"}):
            assert (await client.get(f"{url}/metrics", headers=headers)).status_code == 401
    published = await start(model="none", web_url="https://kith.example.org")
    async with serving(published.kith.container, "127.0.0.1", 0) as url:
        assert (await client.get(f"{url}/metrics")).status_code == 401


async def test_a_platform_that_is_cut_off_makes_kith_unready_and_its_owner_hears_on_another(
    tmp_path, mongodb_url, cache, client
):
    async with TelegramServer() as telegram, SlackServer() as slack:
        bo = slack.person("Bo")
        environment = telegram.environment | slack.environment | {"KITH_MODEL": "none", "KITH_OWNERS": bo.key}
        environment |= {"KITH_MONGODB_URL": with_new_database(mongodb_url), "KITH_CACHE": str(cache)}
        async with Serving(tmp_path, [], environment) as kith:

            async def is_ready():
                page = re.search(r"page is at (.*)\.", kith.log)
                return page and (await client.get(f"{page[1]}/readyz")).is_success and page[1]

            url = await eventually(is_ready)
            telegram.revoked = True
            await telegram.say(telegram.person("Ana"), "This ends the poll that is waiting.")

            assert "TELEGRAM" in (await slack.wait_for("cut off from Telegram", bo.chat)).text
            answer = await client.get(f"{url}/readyz")
            assert (answer.status_code, answer.text) == (503, "not listening to telegram")


async def test_a_taken_port_is_an_error_only_if_it_was_chosen(start, client, caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        talk = await start(model="none", web_port=taken.getsockname()[1])
        with pytest.raises(SetupError, match="KITH_WEB_PORT"):
            await serve_web(talk.kith.container, talk.kith.inbox, probes_only=False)
        talk.kith.settings.model_fields_set.discard("web_port")  # as if it were the default
        running = asyncio.create_task(serve_web(talk.kith.container, talk.kith.inbox, probes_only=False))
        url = (await eventually(talk.store[WEB_ADDRESSES].find_one))["url"]
        assert "free port" in caplog.text and url in (await talk("/web")).text
        assert (await client.get(f"{url}/healthz")).text == "ok"
        running.cancel()
        await asyncio.wait([running])


async def test_the_terminal_chat_serves_the_page_itself_once_asked(offline, client):
    terminal = ReplayChannel()
    terminal.platform = "terminal"
    offline.kith.attach(terminal)
    where = {"place": PLACE, "sender": local_account(Settings()), "at": offline.clock.now()}
    await offline.kith.inbox.store(parse_command(Message(id="1", message_id="1", text="/web", **where)))
    async with AsyncExitStack() as stack:
        offline.kith.get(WebAccessService).serve_locally = LocalServer(offline.kith, stack).url
        await offline.kith.worker.drain()
        link = re.search(r"<(http.*)>", terminal.sent[0].message.text)[1]
        assert "What Kith knows about you" in (await client.post(link)).text
