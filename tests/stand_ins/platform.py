"""What the three stand-in chat platforms share: one way to act as people, to read what Kith sent, and to fail.

async with TelegramServer() as platform:      # run Kith with `platform.environment`
    ana, bo = platform.person("Ana"), platform.person("Bo")
    await platform.say(ana, "hello", platform.room(ana, bo))
    reply = await platform.wait_for("Hello")
"""

import asyncio
import itertools
import json
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path

from aiohttp import web

SPECIFICATIONS = Path(__file__).parents[3] / "shared" / "specs"


@cache
def specification(name):
    """A platform's published API, where it lies beside the checkout."""
    path = SPECIFICATIONS / name
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


class Fault(Enum):
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    LOST_ANSWER = auto()  # the message is posted, and the connection drops


class Invalid(Exception):
    """The real platform would refuse this request."""


@dataclass(eq=False)
class Chat:
    id: str
    members: list
    private: bool = False
    thread: str | None = None
    parent: "Chat | None" = None
    promoted: list = field(default_factory=list)  # the admins besides the first member
    public: bool = False
    hides_history: bool = False
    has_kith: bool = True
    mutes_kith: bool = False
    traits: dict = field(default_factory=dict)  # fields that the platform's description of the chat also has

    @property
    def admins(self):
        return [self.members[0], *self.promoted]


@dataclass(eq=False)
class Person:
    id: str
    name: str
    key: str  # as in KITH_OWNERS
    chat: Chat = None
    timezone: str = "Europe/London"
    is_bot: bool = False
    blocks_kith: bool = False
    traits: dict = field(default_factory=dict)  # fields that the platform's description of the member also has


@dataclass
class File:
    name: str
    content: bytes
    media_type: str = "text/plain"
    voice: bool = False


@dataclass
class Said:
    id: str
    person: Person
    chat: Chat
    text: str
    payload: dict = field(default_factory=dict)  # the message as the platform described it


@dataclass
class Sent:
    id: str
    chat: Chat
    text: str  # as a reader sees it, though with the marks of bold and code where the platform uses marks
    buttons: dict = field(default_factory=dict)  # data by label
    pings: set = field(default_factory=set)  # ids and words such as "everyone" that would notify
    previews: bool = False
    file: File | None = None
    reply_to: str | None = None  # the id of the message that it replies to, or under which its thread is


class Platform:
    """Subclasses add `say`, `command`, `edit`, `delete`, `press`, `react`, `drop_connections`, `channel` and
    `environment`.

    They also add what changes a room's readers: `join`, `leave`, `promote`, `make_public` and `remove_kith`, and
    `let_in_unnoticed`, which gives the room a reader in the platform's least obvious way.
    """

    name = ""

    def __init__(self):
        self.sent = []
        self.faults = deque()  # each spoils one send; None lets one through
        self.history_faults = deque()  # each spoils one read of history
        self.violations = []
        self.extras_fail = False  # everything but signing in, receiving and sending answers 404
        self.is_down = False
        self.calls = Counter()  # by method or route
        self.menu = []
        self.typing = []
        self.ephemeral = []  # answers that only the person who typed a command sees
        self.drafts = []  # the text of each that the platform showed in its own way, and not as an edit
        self.connected = asyncio.Event()
        self._people, self._chats, self._files, self._sent_by_id = {}, {}, {}, {}
        self._ids = itertools.count(1001)
        self._taken = set()

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26, middlewares=[self._unless_down])
        app.add_routes(self._routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.root = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def person(self, name, **traits):
        id = self._new_id("person")
        person = self._people[id] = Person(id, name, f"{self.name}:{id}", **traits)
        person.chat = self._add(Chat(self._private_chat_id(person), [person], private=True))
        return person

    def room(self, admin, *others, **settings):
        return self._add(Chat(self._new_id("room"), [admin, *others], **settings))

    def thread(self, room):
        return self._add(Chat(room.id, room.members, thread=self._new_id("thread"), parent=room))

    async def wait_for(self, words="", chat=None, *, button=None, seconds=20):
        """The earliest message that has these words now, and that no earlier wait has taken as it stands."""
        try:
            async with asyncio.timeout(seconds):
                while True:
                    for sent in self.sent:
                        fits = words.lower() in sent.text.lower() and chat in (None, sent.chat)
                        if fits and (sent.id, sent.text) not in self._taken and button in (None, *sent.buttons):
                            self._taken.add((sent.id, sent.text))
                            return sent
                    await asyncio.sleep(0.02)
        except TimeoutError:
            latest = [(sent.chat.id, sent.text, list(sent.buttons)) for sent in self.sent[-5:]]
            raise AssertionError(f"{self.name} never got {words!r}; the latest were {latest}") from None

    @web.middleware
    async def _unless_down(self, request, handler):
        return web.Response(status=503, text="<html>Down</html>") if self.is_down else await handler(request)

    def _add(self, chat):
        self._chats[chat.id, chat.thread] = chat
        return chat

    def _private_chat_id(self, person):
        return self._new_id("private")

    def _post(self, chat, **content):
        sent = Sent(self._new_id("message"), chat, **content)
        self.sent.append(sent)
        self._sent_by_id[sent.id] = sent
        return sent

    def _unpost(self, id):
        """False if there is no such message."""
        sent = self._sent_by_id.pop(id, None)
        self.sent[:] = [each for each in self.sent if each is not sent]
        return sent is not None

    def _keep(self, file):
        id = f"F{next(self._ids)}"
        self._files[id] = file
        return id

    async def _serve_file(self, request):
        # In chunks and with no length, so that only counting can keep to a limit.
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(self._files[request.match_info["file"]].content)
        return response

    def _require(self, holds, reason):
        if not holds:
            self.violations.append(reason)
            raise Invalid(reason)

    async def _with_fault(self, request, send):
        return await self._spoiled(self.faults, request, send)

    async def _spoiled(self, faults, request, send):
        fault = faults.popleft() if faults else None
        if fault is Fault.RATE_LIMIT:
            return self._rate_limited()
        if fault is Fault.SERVER_ERROR:
            return web.Response(status=503, text="<html>Service unavailable</html>")
        response = await send()
        if fault is Fault.LOST_ANSWER:
            request.transport.abort()
        return response


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2
