"""Discord's HTTP API and gateway on loopback, with one server that holds every room."""

import asyncio
import itertools
import json
import re
import time
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache

from aiohttp import web
from jsonschema import Draft202012Validator

from adapters.discord import DiscordChannel
from tests.stand_ins.platform import Chat, File, Invalid, Platform, Said, Sent, specification, utf16_length

TOKEN = "stand-in.discord.secret"
BOT = {"id": "4242", "username": "Kith", "discriminator": "0", "avatar": None, "bot": True}
GUILD, BOT_ROLE = "77", "78"
ADMINISTRATOR, MANAGE, VIEW, READ_HISTORY, MANAGE_THREADS = 1 << 3, 1 << 4, 1 << 10, 1 << 16, 1 << 34
SEND, ATTACH, SEND_IN_THREADS = 1 << 11, 1 << 15, 1 << 38
FORUM = 15
MEMBERS, REACTIONS, MESSAGE_CONTENT = 1 << 1, 1 << 10, 1 << 15  # intents
MESSAGES = "/channels/{channel_id}/messages"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"
THREAD_MEMBERS = "/channels/{channel_id}/thread-members"


def answer(body, status=200, **headers):
    # The SDK reads JSON only under exactly this content type.
    return web.Response(
        body=json.dumps(body).encode(), status=status, headers={"Content-Type": "application/json"} | headers
    )


def failure(status, code, message):
    return answer({"code": code, "message": message}, status)


def overwrite(id, *, allow=0, deny=0, type=0):
    return {"id": id, "type": type, "allow": str(allow), "deny": str(deny)}


@cache
def validator(method, path):
    published = specification("discord-openapi.json")
    body = published and published["paths"][path][method].get("requestBody")
    return body and Draft202012Validator(
        body["content"]["application/json"]["schema"] | {"components": published["components"]}
    )


class DiscordServer(Platform):
    name, token, limit = "discord", TOKEN, 2000

    def __init__(self):
        super().__init__()
        self.may_read_content = self.may_list_members = True
        self.roles = {GUILD: VIEW | READ_HISTORY, BOT_ROLE: SEND | ATTACH | SEND_IN_THREADS}  # permissions by id
        self.departed = []  # those who have left the server
        self._intents = 0
        self.interactions = {}  # when each that has no answer yet was made
        self.expired = set()  # the tokens of interactions that are over 15 minutes old
        self.acknowledges_after = 0  # seconds
        self.posts = []  # those that Kith has made in forums
        self._originals = {}  # by token, the first answer to each interaction, which is None while it is deferred
        self.shards = {}
        self.sessions_left = 1000
        self._sockets = {}  # each with its sequence numbers, once it has identified or resumed
        self._history = defaultdict(list)
        self._sessions = {}  # what each has been sent, for resuming
        self._nonces = {}

    @property
    def environment(self):
        return {"DISCORD_BOT_TOKEN": TOKEN, "KITH_DISCORD_API_URL": f"{self.root}/api/v10"}

    def channel(self, token=TOKEN, **options):
        return DiscordChannel(token, f"{self.root}/api/v10", **options)

    async def say(self, person, text, chat=None, *, mention=True, file=None, reply_to=None, **more):
        chat = chat or person.chat
        said = Said(
            self._new_id("message"),
            person,
            chat,
            f"<@{BOT['id']}> {text}" if mention and not chat.private and not isinstance(reply_to, Sent) else text,
        )
        message = self._message(said.id, chat, self._user(person), said.text) | more
        if file:
            url = f"{self.root}/files/{self._keep(file)}"
            attachment = {"id": "1", "url": url, "filename": file.name, "content_type": file.media_type}
            message["attachments"] = [attachment | ({"duration_secs": 2} if file.voice else {})]
        said.payload = dict(message)
        if isinstance(reply_to, Said):
            message |= {"type": 19, "referenced_message": reply_to.payload}
        elif reply_to:
            message |= {"type": 19, "referenced_message": self._message(reply_to.id, chat, BOT, reply_to.text)}
        self._history[message["channel_id"]].append(message)
        await self._dispatch("MESSAGE_CREATE", message | self._guild_of(chat))
        return said

    async def command(self, person, name, arguments="", chat=None):
        options = [{"type": 3, "name": "text", "value": arguments}] if arguments else []
        await self._interact(
            person, chat or person.chat, type=2, data={"id": "1", "type": 1, "name": name, "options": options}
        )

    async def edit(self, said, text):
        message = self._message(said.id, said.chat, self._user(said.person), text) | self._guild_of(said.chat)
        await self._dispatch("MESSAGE_UPDATE", message)  # as when a link preview arrives
        await self._dispatch("MESSAGE_UPDATE", message | {"edited_timestamp": datetime.now(UTC).isoformat()})

    async def delete(self, said):
        await self._dispatch(
            "MESSAGE_DELETE",
            {"id": said.id, "channel_id": said.chat.thread or said.chat.id} | self._guild_of(said.chat),
        )

    async def press(self, person, sent, label):
        data = {"component_type": 2, "custom_id": sent.buttons[label]}
        await self._interact(
            person, sent.chat, type=3, data=data, message=self._message(sent.id, sent.chat, BOT, sent.text)
        )

    async def react(self, person, message, emoji, *, remove=False):
        """With no person, a moderator removes everyone's reactions with this emoji."""
        chat, act = message.chat, "REMOVE_EMOJI" if person is None else "REMOVE" if remove else "ADD"
        data = {"channel_id": chat.thread or chat.id, "message_id": message.id, "emoji": {"id": None, "name": emoji}}
        data |= {"user_id": person.id} if person else {}
        data |= {"member": self._member(person)} if act == "ADD" and not chat.private else {}
        if self._intents & REACTIONS:
            await self._dispatch(f"MESSAGE_REACTION_{act}", data | self._guild_of(chat))

    async def join(self, person, room):
        room.members.append(person)
        await self._readers_changed(room, added_members=[{"user_id": person.id, "member": self._member(person)}])

    async def leave(self, person, room):
        room.members.remove(person)
        await self._readers_changed(room, removed_member_ids=[person.id])

    async def promote(self, person, room):
        room.promoted.append(person)
        await self._readers_changed(room)

    async def let_in_unnoticed(self, person, room):
        """An administrator of the server reads every channel."""
        await self.give_role(person, self.role(ADMINISTRATOR))

    async def make_public(self, room):
        room.public = True
        await self._readers_changed(room)

    async def remove_kith(self, room):
        room.has_kith = False
        await self._readers_changed(room)

    def role(self, permissions=0):
        self.roles[id := self._new_id("role")] = permissions
        return id

    def private_thread(self, room, *members):
        return self._add(Chat(self._new_id("thread"), list(members), parent=room))

    async def give_role(self, person, *roles):
        person.traits["roles"] = [*person.traits.get("roles", ()), *roles]
        await self._member_event("GUILD_MEMBER_UPDATE", self._member(person))

    async def leave_workspace(self, person):
        self.departed.append(person)
        await self._member_event("GUILD_MEMBER_REMOVE", {"user": self._user(person)})

    async def _member_event(self, name, data):
        if self._intents & MEMBERS:
            await self._dispatch(name, data | {"guild_id": GUILD})

    async def _readers_changed(self, room, **in_thread):
        if room.parent:
            await self._member_event("THREAD_MEMBERS_UPDATE", {"id": room.id} | in_thread)
        else:
            await self._dispatch("CHANNEL_UPDATE", self._channel(room))

    async def drop_connections(self, *, resumable=True):
        if not resumable:
            self._sessions.clear()
        for socket in list(self._sockets.values()):
            await socket.close(code=4000)

    def give_up(self):
        """Every session has ended, so no event is sent again."""
        self._sessions.clear()

    def _new_id(self, kind):
        return str(1_300_000_000_000_000_000 + next(self._ids))

    def _user(self, person):
        return BOT | {
            "id": person.id,
            "username": person.name.lower(),
            "global_name": person.name,
            "bot": person.is_bot,
        }

    def _member(self, person):
        joined = {"roles": [], "flags": 0, "joined_at": "2020-01-01T00:00:00+00:00"}
        return {"user": self._user(person)} | joined | person.traits

    def _members(self):
        people = [self._member(person) for person in self._people.values() if person not in self.departed]
        return {member["user"]["id"]: member for member in [{"user": BOT, "roles": [BOT_ROLE]}, *people]}

    def _rooms(self):
        return [self._channel(chat) for chat in self._chats.values() if not chat.private and not chat.parent]

    def _list(self, request, by_id, most):
        if not self.may_list_members:
            return failure(403, 50001, "Missing Access")
        self._require(int(request.query["limit"]) <= most, f"limit is at most {most}")
        later = [by_id[id] for id in sorted(by_id, key=int) if int(id) > int(request.query["after"])]
        return answer(later[: int(request.query["limit"])])

    def _thread_members(self, request):
        return {person.id: {"user_id": person.id} for person in self._chat(request).members}

    def _guild_of(self, chat):
        return {} if chat.private else {"guild_id": GUILD}

    def _channel(self, chat):
        if chat.private:
            return {"id": chat.id, "type": 1}
        if chat.thread:
            state = {"archived": False, "locked": False, "archive_timestamp": "2026-01-01T00:00:00+00:00"} | chat.traits
            thread = {"id": chat.thread, "type": 11, "parent_id": chat.id, "name": "Thread", "guild_id": GUILD}
            return thread | {"owner_id": BOT["id"] if chat in self.posts else "1", "thread_metadata": state}
        if chat.parent:
            return {"id": chat.id, "type": 12, "parent_id": chat.parent.id, "name": "Thread", "guild_id": GUILD}
        overwrites = [overwrite(GUILD, deny=VIEW * (not chat.public) | READ_HISTORY * chat.hides_history)]
        denied = (SEND | SEND_IN_THREADS) * chat.mutes_kith
        overwrites += [overwrite(BOT_ROLE, allow=VIEW | READ_HISTORY, deny=denied)] * chat.has_kith
        overwrites += [overwrite(one.id, allow=VIEW | MANAGE * (one in chat.admins), type=1) for one in chat.members]
        channel = {"id": chat.id, "type": 0, "name": "Room", "position": 0, "guild_id": GUILD} | chat.traits
        return channel | {"permission_overwrites": overwrites + chat.traits.get("permission_overwrites", [])}

    def _guild(self):
        roles = [{"id": id, "name": "Role", "permissions": str(allowed)} for id, allowed in self.roles.items()]
        roles[1]["tags"] = {"bot_id": BOT["id"]}
        return {"id": GUILD, "name": "Server", "owner_id": "1", "roles": roles}

    def _message(self, id, chat, author, text):
        mentions = [self._user(self._people[id]) if id in self._people else BOT for id in re.findall(r"<@(\d+)>", text)]
        written = {
            "content": text,
            "mentions": mentions,
            "timestamp": datetime.now(UTC).isoformat(),
            "edited_timestamp": None,
        }
        return {
            "id": id,
            "type": 0,
            "channel_id": chat.thread or chat.id,
            "author": author,
            "attachments": [],
        } | written

    async def _interact(self, person, chat, **content):
        id = self._new_id("interaction")
        self.interactions[id] = time.monotonic()
        who = {"user": self._user(person)} if chat.private else {"member": self._member(person), "guild_id": GUILD}
        interaction = {"id": id, "token": f"t{id}", "application_id": BOT["id"], "channel": self._channel(chat)}
        await self._dispatch("INTERACTION_CREATE", interaction | who | content)

    async def _dispatch(self, name, data, only=None):
        for session, (shard, frames) in list(self._sessions.items()):
            if session == only or (only is None and shard == 0):
                frames.append({"op": 0, "t": name, "s": len(frames) + 1, "d": data})
                if (socket := self._sockets.get(session)) is not None and not socket.closed:
                    await self._write(socket, frames[-1])

    async def _write(self, socket, frame):
        try:
            await socket.send_json(frame)
        except ConnectionError:
            await socket.close()

    async def _gateway(self, request):
        socket, session = web.WebSocketResponse(timeout=0.1), None
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                op, data = frame.json()["op"], frame.json()["d"]
                if op == 1:
                    await socket.send_json({"op": 11})
                elif op == 2 and data["intents"] & self._refused_intents:
                    await socket.close(code=4014)
                elif op == 2:
                    self._intents = data["intents"]
                    session = await self._identify(socket, *data.get("shard", (0, 1)))
                elif op == 6 and data["session_id"] in self._sessions:
                    session = data["session_id"]
                    for missed in itertools.islice(self._sessions[session][1], data["seq"], None):
                        await socket.send_json(missed)
                    self._sockets[session] = socket
                    await self._dispatch("RESUMED", {}, only=session)
                elif op == 6:
                    await socket.send_json({"op": 9, "d": False})
        finally:
            if self._sockets.get(session) is socket:
                del self._sockets[session]
        return socket

    @property
    def _refused_intents(self):
        return MESSAGE_CONTENT * (not self.may_read_content) | MEMBERS * (not self.may_list_members)

    async def _identify(self, socket, shard, shards):
        session = self._new_id("session")
        self._sessions = {id: kept for id, kept in self._sessions.items() if id in self._sockets}
        self._sessions[session], self._sockets[session], self.shards[shard] = (shard, []), socket, shards
        ready = {"session_id": session, "resume_gateway_url": self._gateway_url, "user": BOT}
        ready |= {"guilds": [{"id": GUILD, "unavailable": True}] * (shard == 0), "shard": [shard, shards]}
        self.sessions_left -= 1
        await self._dispatch("READY", ready | {"application": {"id": BOT["id"], "flags": 0}}, only=session)
        rooms = self._rooms()
        for room in rooms:
            room["last_message_id"] = next((message["id"] for message in self._history[room["id"]][-1:]), None)
        if shard == 0:
            await self._dispatch("GUILD_CREATE", self._guild() | {"channels": rooms}, only=session)
        self.connected.set()
        return session

    @property
    def _gateway_url(self):
        return f"{self.root.replace('http', 'ws')}/socket"

    def _routes(self):
        essential = {
            ("get", "/users/@me"): lambda *_: answer(BOT),
            ("get", "/gateway"): lambda *_: answer({"url": self._gateway_url}),
            ("post", "/users/@me/channels"): lambda _, body: answer(
                self._channel(self._people[body["recipient_id"]].chat)
            ),
            ("post", MESSAGES): self._create,
            ("patch", MESSAGES + "/{message_id}"): self._change,
            ("delete", MESSAGES + "/{message_id}"): lambda request, _: (
                None if self._unpost(request.match_info["message_id"]) else failure(404, 10008, "Unknown Message")
            ),
        }
        extra = {
            ("get", "/gateway/bot"): lambda *_: answer(
                {
                    "url": self._gateway_url,
                    "shards": 1,
                    "session_start_limit": {"remaining": self.sessions_left, "reset_after": 3_600_000},
                }
            ),
            ("get", "/channels/{channel_id}"): lambda request, _: answer(self._channel(self._chat(request))),
            ("get", MESSAGES): self._read_history,
            ("post", "/channels/{channel_id}/typing"): lambda request, _: self.typing.append(self._chat(request)),
            ("get", "/guilds/{guild_id}"): lambda request, _: answer(
                self._guild() | ({"approximate_member_count": len(self._members())} if request.query else {})
            ),
            ("get", "/guilds/{guild_id}/channels"): lambda *_: answer(self._rooms()),
            ("get", "/guilds/{guild_id}/members"): lambda request, _: self._list(request, self._members(), 1000),
            ("get", THREAD_MEMBERS): lambda request, _: self._list(request, self._thread_members(request), 100),
            ("get", THREAD_MEMBERS + "/{user_id}"): lambda request, _: answer(
                self._thread_members(request)[request.match_info["user_id"]]
            ),
            ("get", "/guilds/{guild_id}/members/{user_id}"): lambda request, _: answer(
                self._members()[request.match_info["user_id"]]
            ),
            ("put", "/applications/{application_id}/commands"): self._register,
            ("post", "/interactions/{interaction_id}/{interaction_token}/callback"): self._acknowledge,
            ("post", WEBHOOK): self._follow_up,
            ("delete", WEBHOOK + "/messages/@original"): self._delete_original,
            ("get", "/applications/@me"): lambda *_: answer(
                {"id": BOT["id"], "flags": self.may_read_content << 19 | self.may_list_members << 15}
            ),
            ("get", "/guilds/{guild_id}/threads/active"): lambda *_: answer({"threads": self._threads(archived=False)}),
            ("get", "/channels/{channel_id}/threads/archived/public"): lambda *_: answer(
                {"threads": self._threads(archived=True), "has_more": False}
            ),
            ("post", "/channels/{channel_id}/threads"): self._make_post,
        }
        calls = [
            web.route(method.upper(), f"/api/v10{path}", self._handler(method, path, act, (method, path) in extra))
            for (method, path), act in (essential | extra).items()
        ]
        return [*calls, web.get("/socket", self._gateway), web.get("/files/{file}", self._serve_file)]

    def _rate_limited(self):
        return answer(
            {"message": "You are being rate limited.", "retry_after": 0.05, "global": False}, 429, Via="1.1 google"
        )

    def _handler(self, method, path, act, is_extra):
        async def respond(request):
            try:
                form = await request.post()
                body = json.loads(form.get("payload_json") or await request.text() or "null")
                if check := validator(method, path):
                    problem = next(check.iter_errors(body), None)
                    self._require(problem is None, f"{path}: {problem and problem.message}")
                return act(request, body | {"file": form["files[0]"]} if form else body) or web.Response(status=204)
            except Invalid as reason:
                return failure(400, 50035, f"Invalid Form Body: {reason}")
            except KeyError:
                return failure(404, 10003, "Unknown")

        async def handle(request):
            self.calls[path] += 1
            if request.headers.get("Authorization") != f"Bot {TOKEN}":
                return failure(401, 0, "401: Unauthorized")
            if is_extra and self.extras_fail:
                return failure(404, 0, "404: Not Found")
            if (method, path) == ("get", MESSAGES):
                return await self._spoiled(self.history_faults, request, lambda: respond(request))
            if path.endswith("/callback"):
                await asyncio.sleep(self.acknowledges_after)
            sends = path.startswith(MESSAGES)
            return await (self._with_fault(request, lambda: respond(request)) if sends else respond(request))

        return handle

    def _add(self, chat):
        self._chats[chat.thread or chat.id] = chat
        return chat

    def _chat(self, request):
        return self._chats[request.match_info["channel_id"]]

    def _register(self, _, commands):
        self.menu = [command["name"] for command in commands]
        return answer([])

    def _acknowledge(self, request, body):
        if time.monotonic() - self.interactions[request.match_info["interaction_id"]] > 3:
            return failure(404, 10062, "Unknown interaction")
        del self.interactions[request.match_info["interaction_id"]]
        text = self._originals[request.match_info["interaction_token"]] = body.get("data", {}).get("content")
        self.ephemeral += filter(None, [text])
        return None

    def _follow_up(self, request, body):
        if (token := request.match_info["webhook_token"]) in self.expired:
            return failure(401, 50027, "Invalid Webhook Token")
        if token not in self._originals:
            return failure(404, 10015, "Unknown Webhook")
        self._require(body["flags"] & 1 << 6, "an answer where Kith may not post must be ephemeral")
        self.ephemeral.append(self._content(body)["text"])
        self._originals[token] = self._originals[token] or self.ephemeral[-1]  # It takes a deferred answer's place.
        return answer({"id": self._new_id("message")})

    def _delete_original(self, request, _):
        if text := self._originals[request.match_info["webhook_token"]]:
            self.ephemeral.remove(text)

    def _threads(self, *, archived):
        threads = [self._channel(chat) for chat in self._chats.values() if chat.thread]
        return [thread for thread in threads if thread["thread_metadata"]["archived"] == archived]

    def _make_post(self, request, body):
        forum = self._chat(request)
        if (refusal := self._refusal(forum)) is not None:
            return refusal
        if forum.traits.get("flags", 0) & 1 << 4 and not body.get("applied_tags"):
            return failure(400, 40067, "A tag is required to create a forum post in this channel")
        self.posts.append(self.thread(forum))
        return answer(self._channel(self.posts[-1]), 201)

    def _refusal(self, chat):
        room = chat.parent or chat
        if not room.has_kith and not room.public:
            return failure(403, 50001, "Missing Access")
        if chat.traits.get("locked"):
            return failure(403, 160005, "Thread is locked")
        return failure(403, 50013, "Missing Permissions") if room.mutes_kith else None

    def _read_history(self, request, _):
        later = (
            m for m in self._history[request.match_info["channel_id"]] if int(m["id"]) > int(request.query["after"])
        )
        self._require(int(request.query["limit"]) <= 100, "limit is at most 100")
        return answer(list(itertools.islice(later, int(request.query["limit"])))[::-1])

    def _create(self, request, body):
        chat = self._chat(request)
        if chat.private and chat.members[0].blocks_kith:
            return failure(403, 50007, "Cannot send messages to this user")
        if (refusal := self._refusal(chat)) is not None:
            return refusal
        if chat.traits.get("type") == FORUM:
            return failure(400, 50008, "Cannot send messages in a non-text channel")
        self._require(len(body.get("nonce", "")) <= 25, "nonce is too long")
        sent = self._nonces.get(body.get("nonce")) if body.get("enforce_nonce") else None
        if sent is None:
            content = self._upload(body["file"], body) if "file" in body else self._content(body)
            sent = self._nonces[body.get("nonce")] = self._post(chat, **content)
            sent.reply_to = body.get("message_reference", {}).get("message_id")
            message = self._message(sent.id, chat, BOT, body.get("content", ""))
            self._history[message["channel_id"]].append(message)
            self._echo = asyncio.ensure_future(self._dispatch("MESSAGE_CREATE", message | self._guild_of(chat)))
        return answer(self._message(sent.id, chat, BOT, sent.text))

    def _change(self, request, body):
        sent = self._sent_by_id[request.match_info["message_id"]]
        if sent.chat is not self._chat(request):
            return failure(404, 10008, "Unknown Message")
        vars(sent).update(self._content(body))
        return answer(self._message(sent.id, sent.chat, BOT, sent.text))

    def _upload(self, upload, body):
        voice = bool(body.get("flags", 0) & 1 << 13)
        complete = {"duration_secs", "waveform"} <= body["attachments"][0].keys() and upload.content_type.startswith(
            "audio/"
        )
        self._require(
            not voice or (complete and not body.get("content")), "a voice message is one described audio file"
        )
        with upload.file:
            return {"text": "", "file": File(upload.filename, upload.file.read(), upload.content_type, voice)}

    def _content(self, body):
        text, rows = body.get("content", ""), body.get("components", [])
        self._require(text.strip() and utf16_length(text) <= self.limit, "content must be 1 to 2000 long")
        self._require(len(rows) <= 5 and all(0 < len(row["components"]) <= 5 for row in rows), "too many components")
        buttons = [button for row in rows for button in row["components"]]
        self._require(
            len({button["custom_id"] for button in buttons}) == len(buttons), "custom id cannot be duplicated"
        )
        allowed = body.get("allowed_mentions", {"parse": ["everyone", "users"]})
        users = {
            id
            for id in re.findall(r"<@!?(\d+)>", text)
            if "users" in allowed["parse"] or id in allowed.get("users", ())
        }
        return {
            "text": re.sub(r"\\([^\w\s]|_)", r"\1", text).replace("\u200b", ""),
            "buttons": {button["label"]: button["custom_id"] for button in buttons},
            "pings": users | set(re.findall("@(everyone|here)", text) if "everyone" in allowed["parse"] else ()),
            "previews": not body.get("flags", 0) & 1 << 2,
        }
