"""iCloud, Fastmail, Google and Outlook on loopback, with the ways in which they differ from a plain CalDAV server.

Radicale holds the events. Each difference is from the service's docs, the caldav library's notes or a bug report.
"""

import re
from base64 import b64encode

import aiohttp
from aiohttp import web
from lxml import etree

ICLOUD, PARTITION, FASTMAIL = "caldav.icloud.com", "p42-caldav.icloud.com", "caldav.fastmail.com"
GOOGLE, OUTLOOK, STRANGER = "apidata.googleusercontent.com", "outlook.office365.com", "www.icloud.com"
HOSTS = [ICLOUD, PARTITION, FASTMAIL, GOOGLE, OUTLOOK, STRANGER]
USER, PASSWORD = "sarah@example.org", "abcd-efgh"

_LOGIN = "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode()
_HOMES = {PARTITION: "/1234/calendars/", FASTMAIL: "/dav/calendars/user/sarah%40example.org/"}
_PASSED_ON = ("Depth", "If-Match", "If-None-Match", "Content-Type")


def _response(path, properties):
    found = f"<propstat><prop>{properties}</prop><status>HTTP/1.1 200 OK</status></propstat>"
    return f'<response xmlns="DAV:"><href>{path}</href>{found}</response>'


def _multistatus(path, properties):
    return web.Response(status=207, text=f'<multistatus xmlns="DAV:">{_response(path, properties)}</multistatus>')


class CalendarServices:
    def __init__(self, radicale):
        self._radicale = radicale
        self.forbidden = set()  # These calendars answer 403.
        self.withheld = set()  # These also show only as 403 in the list of calendars.
        self.has_version_tags = True
        self.moves_to = PARTITION
        self.published, self.validators = "", {}  # This is Outlook's file, and its ETag or Last-Modified.
        self.reached, self.sent_events = set(), []

    async def __aenter__(self):
        self._client = aiohttp.ClientSession(self._radicale.url.replace("://", "://sarah:hunter2@"))
        self._runner = web.ServerRunner(web.Server(self._serve, access_log=None), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await self._client.close()

    def url(self, host, path="/"):
        return f"http://{host}:{self._runner.addresses[0][1]}{path}"

    async def _serve(self, request):
        self.reached.add(host := request.url.host)
        if host == OUTLOOK:
            response = self._outlook(request)
        elif host in (ICLOUD, PARTITION):
            response = await self._icloud(request)
        elif host == FASTMAIL:
            response = await self._fastmail(request)
        else:  # Google's CalDAV takes only OAuth.
            response = web.Response(status=401)
        self.sent_events += re.findall(r"SUMMARY:(\w+)", response.text or "")
        return response

    def _outlook(self, request):
        if request.path.endswith("errorfe.aspx"):
            return web.Response(status=500)
        if not re.match(r"Mozilla/5\.0 \(.+\).* Chrome/\d+", request.headers["User-Agent"]):
            return web.Response(status=302, headers={"Location": "/owa/auth/errorfe.aspx"})
        conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        if any(request.headers.get(conditions[name]) == value for name, value in self.validators.items()):
            return web.Response(status=304)
        return web.Response(text=self.published, content_type="text/calendar", headers=self.validators)

    async def _icloud(self, request):
        body = await request.text()
        if request.headers.get("Authorization") != _LOGIN:
            return web.Response(status=401)
        if request.path.startswith(_HOMES[PARTITION]):
            if request.url.host != PARTITION:
                return web.Response(status=301, headers={"Location": self.url(self.moves_to, request.raw_path)})
            if request.method == "PUT" and not re.search("DTEND|DURATION", body):
                return web.Response(status=404)
            return await self._stored(request)
        if request.method != "PROPFIND" or request.headers["Depth"] != "0":
            return web.Response(status=400)
        return self._discovery(request, "/1234/principal/", self.url(self.moves_to, _HOMES[PARTITION]))

    async def _fastmail(self, request):
        if request.path == "/.well-known/caldav":
            return web.Response(status=301, headers={"Location": self.url(FASTMAIL, "/dav/calendars")})
        if not request.path.startswith("/dav/"):
            return web.Response(status=404)
        if request.headers.get("Authorization") != _LOGIN:
            return web.Response(status=401)
        if request.path.startswith(f"/dav/calendars/user/{USER}/"):
            return await self._stored(request)
        return self._discovery(request, f"/dav/principals/user/{USER}/", _HOMES[FASTMAIL])

    def _discovery(self, request, principal, home):
        """Only the principal names the home of the calendars."""
        properties = f"<current-user-principal><href>{principal}</href></current-user-principal><resourcetype/>"
        if request.path == principal:
            href = f'<href xmlns="DAV:">{home}</href>'
            properties += f'<calendar-home-set xmlns="urn:ietf:params:xml:ns:caldav">{href}</calendar-home-set>'
        return _multistatus(request.raw_path, properties)

    async def _stored(self, request):
        home = _HOMES[request.url.host]
        inside = request.path.removeprefix(home.replace("%40", "@"))
        if inside.partition("/")[0] in self.forbidden | self.withheld:
            return web.Response(status=403)
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        body = (await request.text()).replace(home, "/sarah/")
        async with self._client.request(request.method, f"/sarah/{inside}", data=body, headers=headers) as answer:
            content, etag = (
                await answer.read(),
                {name: answer.headers[name] for name in ["ETag"] if name in answer.headers},
            )
        if answer.status == 207:
            content = self._as_listed(request, etree.fromstring(content.replace(b">/sarah/", f">{home}".encode())))
        return web.Response(status=answer.status, text=content.decode(), headers=etag)

    def _as_listed(self, request, tree):
        if not self.has_version_tags:
            etree.strip_elements(tree, "{http://calendarserver.org/ns/}getctag", "{DAV:}sync-token")
        for response in tree:
            if response.findtext("{DAV:}href").split("/")[-2] in self.withheld:
                etree.strip_elements(response, "{DAV:}propstat")
                etree.SubElement(response, "{DAV:}status").text = "HTTP/1.1 403 Forbidden"
        if request.method == "REPORT" and request.url.host == PARTITION:
            tree.insert(0, etree.fromstring(_response(request.raw_path, '<getetag>"C=1"</getetag>')))
        return etree.tostring(tree, encoding="utf-8")
