"""A real Synapse on loopback, with federation off, and people who use it through a client library.

`Homeserver` has the methods of the stand-ins for the other platforms, so that one suite can run against them all.
"""

import asyncio
import io
import json
import secrets
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from urllib.parse import unquote

import httpx
import nio
from nio.crypto.attachments import decrypt_attachment

from adapters.matrix import MatrixChannel
from bot.infra.embedded.shared import free_port
from tests.stand_ins.platform import Chat, File, Person, Platform, Said, Sent

UNLIMITED = {"per_second": 1000, "burst_count": 1000}
PASSWORD = " pässword 密码 "


@contextmanager
def running_synapse(folder):
    port = free_port()
    config = {
        "server_name": "example.org",
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "federation_domain_whitelist": [],
        "trusted_key_servers": [],
        "report_stats": False,
        "presence": {"enabled": False},
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "macaroon_secret_key": "test",
        "signing_key": "ed25519 a_test " + "A" * 43,
        "media_store_path": str(folder / "media"),
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), UNLIMITED),
        "rc_login": {"address": UNLIMITED, "account": UNLIMITED},
        "refreshable_access_token_lifetime": 1,
        "rc_joins": {"local": UNLIMITED},
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), UNLIMITED),
    }
    (folder / "homeserver.yaml").write_text(json.dumps(config))
    with (folder / "log").open("wb") as log:
        command = [sys.executable, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


async def _keep_syncing(client):
    """The SDK's own loop also queries keys, and dies if a send has just done so."""
    while True:
        await client.sync(10_000)
        if client.should_upload_keys:
            await client.keys_upload()


class Homeserver(Platform):
    name = "matrix"

    def __init__(self, url, folder, *, encrypted=True):
        super().__init__()
        self.root, self._folder, self._encrypted = url, folder, encrypted
        self._http = httpx.Client(base_url=f"{url}/_matrix/client/v3/", trust_env=False, timeout=30)
        self._logins, self._clients, self._syncing, self._seen = {}, {}, {}, set()
        self._reactions = {}
        # A request of the adapter's whose path has the key gets this status and body, or with None no answer.
        self.answers = {}
        self.kith = self._register("Kith")

    async def __aenter__(self):
        self._relay = await asyncio.start_server(self._pass_on, "127.0.0.1", 0)
        return self

    async def __aexit__(self, *_):
        for task in self._syncing.values():
            task.cancel()
        await asyncio.gather(*self._syncing.values(), return_exceptions=True)
        await asyncio.gather(*(client.close() for client in self._clients.values()))
        self._http.close()
        self._relay.close()

    async def _pass_on(self, reader, writer):
        """The adapter reaches Synapse through this, so that a test can cut it off or answer in its place."""

        async def copy(source, sink):
            with closing(sink), suppress(ConnectionError):
                while (data := await source.read(1 << 16)) and not self.is_down:
                    line = unquote(data.partition(b"\r\n")[0].decode(errors="replace")) if source is reader else ""
                    if (part := next((part for part in self.answers if part in line), None)) is None:
                        sink.write(data)
                        continue
                    self.calls[part] += 1
                    if self.answers[part]:
                        status, body = self.answers[part]
                        writer.write(f"HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{json.dumps(body)}".encode())
                    else:
                        await source.read()
                    break

        answers, requests = await asyncio.open_connection("127.0.0.1", httpx.URL(self.root).port)
        with suppress(asyncio.CancelledError):  # asyncio logs a cancelled handler as a failure
            await asyncio.gather(copy(reader, requests), copy(answers, writer))

    @property
    def environment(self):
        return {"MATRIX_HOMESERVER": self.root, "MATRIX_ACCESS_TOKEN": self._logins[self.kith]["access_token"]}

    @property
    def relay(self):
        return f"http://127.0.0.1:{self._relay.sockets[0].getsockname()[1]}"

    def channel(self, token=None, bridge_bots=()):
        token = token or self.environment["MATRIX_ACCESS_TOKEN"]
        return MatrixChannel(self.relay, token, self._folder / "matrix", bridge_bots)

    def sign_in(self, user, **options):
        body = {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}, "password": PASSWORD}
        return self._http.post("login", json=body | options).raise_for_status().json()

    async def until_kith_is_in_every_room(self):
        async with asyncio.timeout(60):
            wanted = {chat.id for chat in self._chats.values()}
            while not wanted <= set(self.request(self.kith, "GET", "joined_rooms")["joined_rooms"]):
                await asyncio.sleep(0.03)

    def person(self, name, **traits):
        id = self._register(name)
        person = self._people[id] = Person(id, name, f"matrix:{id}", **traits)
        person.chat = self.create_room([person], is_direct=True)
        return person

    def room(self, admin, *others, hides_history=False, name="Family"):
        hidden = {"type": "m.room.history_visibility", "content": {"history_visibility": "joined"}}
        return self.create_room([admin, *others], [hidden] * hides_history, name=name)

    def thread(self, room):
        event = f"rooms/{room.id}/send/m.room.message/{secrets.token_hex(4)}"
        root = self.request(room.members[0].id, "PUT", event, {"msgtype": "m.notice", "body": ""})["event_id"]
        return self._add(Chat(room.id, room.members, thread=root, parent=room))

    async def join(self, person, room):
        await self.let_in_unnoticed(person, room)
        self.request(person.id, "POST", f"rooms/{room.id}/join", {})

    async def leave(self, person, room):
        self.request(person.id, "POST", f"rooms/{room.id}/leave", {})

    async def promote(self, person, room):
        levels = self.request(room.members[0].id, "GET", f"rooms/{room.id}/state/m.room.power_levels")
        self.set_state(room, "m.room.power_levels", levels | {"users": levels["users"] | {person.id: 50}})

    async def let_in_unnoticed(self, person, room):
        """They are invited, and can read all that is said meanwhile as soon as they accept."""
        self.request(room.members[0].id, "POST", f"rooms/{room.id}/invite", {"user_id": person.id})

    async def make_public(self, room):
        self.set_state(room, "m.room.join_rules", {"join_rule": "public"})

    async def remove_kith(self, room):
        self.request(room.members[0].id, "POST", f"rooms/{room.id}/kick", {"user_id": self.kith})

    def set_state(self, room, kind, content):
        self.request(room.members[0].id, "PUT", f"rooms/{room.id}/state/{kind}", content)

    async def say(self, person, text, chat=None, *, mention=True, file=None, reply_to=None, **more):
        chat = chat or person.chat
        content = {"msgtype": "m.notice" if person.is_bot else "m.text", "body": text}
        if mention and not chat.private and not isinstance(reply_to, Sent):
            content |= {"body": f"Kith: {text}", "m.mentions": {"user_ids": [self.kith]}}
        if file:
            client = await self._client(person)
            stored, keys = await client.upload(
                io.BytesIO(file.content), encrypt=self._encrypted, filesize=len(file.content)
            )
            content |= {"file": keys | {"url": stored.content_uri}} if keys else {"url": stored.content_uri}
            content |= {
                "msgtype": "m.audio" if file.voice else "m.file",
                "filename": file.name,
                "body": text or file.name,
            }
            content |= {"info": {"mimetype": file.media_type}}
        relation = {"rel_type": "m.thread", "event_id": chat.thread} if chat.thread else {}
        relation |= {"m.in_reply_to": {"event_id": reply_to.id}} if reply_to else {}
        content |= {"m.relates_to": relation} if relation else {}
        return Said(await self.send_event(person, chat, content | more), person, chat, text)

    async def command(self, person, name, arguments="", chat=None):
        return await self.say(person, f"!{name} {arguments}".strip(), chat, mention=False)

    async def edit(self, said, text):
        relation = {"rel_type": "m.replace", "event_id": said.id}
        new = {"msgtype": "m.notice" if said.person.is_bot else "m.text", "body": text}
        await self.send_event(
            said.person, said.chat, new | {"body": f"* {text}", "m.new_content": new, "m.relates_to": relation}
        )

    async def delete(self, said):
        await (await self._client(said.person)).room_redact(said.chat.id, said.id)

    async def press(self, person, sent, label):
        await self.say(person, sent.buttons[label], sent.chat, reply_to=None if sent.chat.private else sent)

    async def react(self, person, sent, key, *, remove=False):
        if remove:
            return await self.delete(Said(self._reactions.pop((person, sent.id, key)), person, sent.chat, key))
        relation = {"rel_type": "m.annotation", "event_id": sent.id, "key": key}
        self._reactions[person, sent.id, key] = await self.send_event(
            person, sent.chat, {"m.relates_to": relation}, "m.reaction"
        )

    def _register(self, name):
        handle = name.lower().encode("ascii", "ignore").decode() + secrets.token_hex(3)
        body = {"username": handle, "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
        login = self._http.post("register", json=body).raise_for_status().json()
        self._logins[id := login["user_id"]] = login
        self.request(id, "PUT", f"profile/{id}/displayname", {"displayname": name})
        return id

    def request(self, user, method, path, body=None):
        headers = {"Authorization": f"Bearer {self._logins[user]['access_token']}"}
        return self._http.request(method, path, json=body, headers=headers).raise_for_status().json()

    def create_room(self, people, state=(), **options):
        state = [*state, nio.EnableEncryptionBuilder().as_dict()] if self._encrypted else state
        body = {"invite": [self.kith, *(one.id for one in people[1:])], "initial_state": state, **options}
        id = self.request(people[0].id, "POST", "createRoom", body)["room_id"]
        for person in people[1:]:
            self.request(person.id, "POST", f"rooms/{id}/join", {})
        return self._add(Chat(id, people, private=options.get("is_direct", False)))

    def _add(self, chat):
        return self._chats.setdefault((chat.id, chat.thread), chat)

    async def send_event(self, person, chat, content, kind="m.room.message"):
        client = await self._client(person)
        async with asyncio.timeout(20):
            while chat.id not in client.rooms:
                await asyncio.sleep(0.02)
        if self._encrypted:
            client.olm.add_changed_users(set(client.rooms[chat.id].users))
            await client.keys_query()
        return (await client.room_send(chat.id, kind, content, ignore_unverified_devices=True)).event_id

    async def _client(self, person):
        """Each person's app starts when they first act, and then keeps running."""
        if person.id not in self._clients:
            login, config = self._logins[person.id], nio.AsyncClientConfig(store=nio.store.SqliteMemoryStore)
            client = self._clients[person.id] = nio.AsyncClient(self.root, config=config)
            client.restore_login(person.id, login["device_id"], login["access_token"])
            await client.keys_upload()

            async def on_event(room, event):
                await self._note(client, room, event)

            client.add_event_callback(on_event, nio.Event)
            client.add_event_callback(
                lambda room, _: self.request(person.id, "POST", f"rooms/{room.room_id}/join", {}), nio.InviteMemberEvent
            )
            self._syncing[person.id] = asyncio.create_task(_keep_syncing(client))
        return self._clients[person.id]

    async def _note(self, client, room, event):
        """What a person sees of Kith's messages, by their text alone."""
        content = event.source.get("content", {})
        if event.sender != self.kith or event.event_id in self._seen or isinstance(event, nio.MegolmEvent):
            return
        self._seen.add(event.event_id)
        if isinstance(event, nio.RedactionEvent):
            self.sent[:] = [sent for sent in self.sent if sent.id != event.redacts]
        if "msgtype" not in content:
            return
        relation, id = content.get("m.relates_to", {}), event.event_id
        if relation.get("rel_type") == "m.replace":
            content, id = content["m.new_content"], relation["event_id"]
            self.sent[:] = [sent for sent in self.sent if sent.id != id]
        thread = relation.get("event_id") if relation.get("rel_type") == "m.thread" else None
        chat = self._add(Chat(room.room_id, [self._people[client.user_id]], private=True, thread=thread))
        text, buttons, file = content["body"], {}, None
        if text.endswith(("with a number.", "请回复数字。", "请用数字回复这条消息。")):
            text, _, listed = text.rpartition("\n\n")
            buttons = {
                label: number for number, _, label in (line.partition(". ") for line in listed.splitlines()[:-1])
            }
        if keys := content.get("file", content if "url" in content else None):
            data = (await client.download(keys["url"])).body
            data = (
                decrypt_attachment(data, keys["key"]["k"], keys["hashes"]["sha256"], keys["iv"])
                if "key" in keys
                else data
            )
            file = File(text, data, voice="org.matrix.msc3245.voice" in content)
        pings = set(content["m.mentions"].get("user_ids", ()))
        self.sent.append(Sent(id, chat, text, buttons, pings, file=file, reply_to=thread))
