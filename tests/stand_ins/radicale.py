"""A real Radicale on loopback, and what a calendar program would do with it."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager

import aiohttp
from icalendar import Calendar

NAMED = """<c:mkcalendar xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">
    <set><prop><displayname>{}</displayname></prop></set></c:mkcalendar>"""


class Radicale:
    """The account sarah, with the password hunter2, has the calendars work and family."""

    def __init__(self, url, client, folder):
        self.url, self._client, self._home = url, client, folder / "collection-root/sarah"

    @classmethod
    @asynccontextmanager
    async def running(cls, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            host = f"127.0.0.1:{free.getsockname()[1]}"
        folder.mkdir()
        (users := folder / "users").write_text("sarah:hunter2")
        options = {"server-hosts": host, "storage-filesystem-folder": folder, "logging-level": "error"}
        options |= {"auth-type": "htpasswd", "auth-htpasswd-filename": users, "auth-htpasswd-encryption": "plain"}
        arguments = (f"--{name}={value}" for name, value in (options | {"auth-delay": 0}).items())
        server = await asyncio.create_subprocess_exec(sys.executable, "-m", "radicale", "--config", "", *arguments)
        try:
            async with aiohttp.ClientSession(f"http://sarah:hunter2@{host}") as client:
                for _ in range(600):
                    try:
                        await client.request("MKCALENDAR", "/sarah/work/", data=NAMED.format("work"))
                        break
                    except aiohttp.ClientConnectorError:
                        await asyncio.sleep(0.05)
                await client.request("MKCALENDAR", "/sarah/family/", data=NAMED.format("family"))
                yield cls(f"http://{host}/", client, folder)
        finally:
            server.terminate()
            await server.wait()

    async def put(self, path, text):
        (await self._client.put(f"/sarah/{path}", data=text.encode())).raise_for_status()

    async def delete(self, path):
        (await self._client.delete(f"/sarah/{path}")).raise_for_status()

    def files(self, calendar="family"):
        paths = sorted((self._home / calendar).glob("*.ics"))
        return {f"{calendar}/{path.name}": path.read_text(encoding="utf-8") for path in paths}

    def path_of(self, title):
        [path] = [path for path, text in self.files().items() if f"SUMMARY:{title}" in text]
        return path

    def events(self, calendar="family"):
        found = [event for text in self.files(calendar).values() for event in Calendar.from_ical(text).events]
        return sorted(f"{event['SUMMARY']} {event.start:%d %H:%M}" for event in found)

    async def edit(self, title, old, new):
        text = self.files()[path := self.path_of(title)]
        assert old in text
        await self.put(path, text.replace(old, new))
