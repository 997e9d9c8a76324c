"""Slack's Web API and Socket Mode on loopback."""

import html
import json
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import yaml
from aiohttp import web

from adapters.slack import SlackChannel
from tests.stand_ins.platform import Chat, File, Invalid, Platform, Said, Sent

TOKEN, APP_TOKEN = "xoxb-stand-in-secret", "xapp-stand-in-secret"
BOT, TEAM = "UKITH", "T1"
SENDS = {"chat.postMessage", "chat.update", "files.completeUploadExternal"}
READS = {"conversations.history", "conversations.replies"}
PAGE = 50  # Slack may give fewer than were asked for
MANIFEST = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "slack-manifest.yaml").read_bytes())
PREFIXES = {"person": "U", "room": "C", "private": "D"}


class Answer(Exception):
    """A refusal that is no fault of the request."""


class SlackServer(Platform):
    name, token, limit = "slack", TOKEN, 4000

    def __init__(self):
        super().__init__()
        self.envelopes = {}  # not yet acknowledged; events among them are sent again on the next connection
        self.reactions = set()
        self.not_joined = set()  # the ids of the channels that Kith is not in
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.streaming = set()  # Slack takes a message out of these by itself after some minutes.
        self._responses = Counter()  # by address
        self.subscribed = set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])
        self.rate_limited = set()  # the methods that are past their limit
        self._socket = None
        self._history = defaultdict(list)  # by channel, and by channel and thread

    @property
    def environment(self):
        return {"SLACK_BOT_TOKEN": TOKEN, "SLACK_APP_TOKEN": APP_TOKEN, "KITH_SLACK_API_URL": f"{self.root}/api/"}

    @property
    def unacknowledged(self):
        return len(self.envelopes)

    def channel(self, token=TOKEN, app_token=APP_TOKEN, **options):
        return SlackChannel(token, app_token, f"{self.root}/api/", **options)

    def thread(self, room, under=None):
        if under is None:
            thread = super().thread(room)
            self._record(room, {"ts": thread.thread, "bot_id": "B2", "text": ""})
            return thread
        return self._add(Chat(room.id, room.members, thread=under.id, parent=room))

    def invite(self, room):
        self._record(room, {"ts": self._new_id("message"), "subtype": "channel_join", "user": BOT, "text": "joined"})

    def give_up(self):
        """Slack's last attempt to deliver each event has failed."""
        self.envelopes.clear()

    async def say(self, person, text, chat=None, *, mention=True, file=None, reply_to=None, **more):
        chat = chat or person.chat
        mention = mention and not chat.private and not isinstance(reply_to, Sent)
        text = re.sub(r"https?://\S+", r"<\g<0>>", re.sub(r"&lt;(@U\d+)&gt;", r"<\1>", html.escape(text, quote=False)))
        said = Said(self._new_id("message"), person, chat, f"<@{BOT}> {text}" if mention else text)
        message = self._message(said) | more
        if file:
            stored = {
                "name": file.name,
                "mimetype": file.media_type,
                "url_private_download": f"{self.root}/files/{self._keep(file)}",
            }
            message |= {
                "subtype": "file_share",
                "files": [stored | ({"subtype": "slack_audio", "duration_ms": 2000} if file.voice else {})],
            }
        if reply_to:
            message |= {
                "thread_ts": reply_to.id,
                "parent_user_id": reply_to.person.id if isinstance(reply_to, Said) else BOT,
            }
        self._record(chat, message)
        await self._event(chat, message)
        if mention:
            await self._envelope("events_api", self._callback(message | {"type": "app_mention", "channel": chat.id}))
        return said

    async def command(self, person, name, arguments="", chat=None):
        typed = {
            "command": "/kith",
            "response_url": f"{self.root}/respond/{next(self._ids)}",
            "text": html.escape(f"{name} {arguments}", quote=False),
            "trigger_id": f"1.2.{next(self._ids)}",
        }
        await self._envelope(
            "slash_commands", typed | {"team_id": TEAM, "user_id": person.id, "channel_id": (chat or person.chat).id}
        )

    async def edit(self, said, text):
        previous = self._message(said)
        for message in (previous, previous | {"text": text}):  # the first is as when a link preview arrives
            change = {"subtype": "message_changed", "message": message, "previous_message": previous}
            await self._event(said.chat, change | {"ts": self._new_id("message")})

    async def delete(self, said):
        deletion = {"subtype": "message_deleted", "deleted_ts": said.id, "previous_message": self._message(said)}
        await self._event(said.chat, deletion | {"ts": self._new_id("message")})

    async def press(self, person, sent, label):
        action = {
            "type": "button",
            "action_id": "a",
            "value": sent.buttons[label],
            "action_ts": self._new_id("message"),
        }
        message = {"ts": sent.id} | ({"thread_ts": sent.chat.thread} if sent.chat.thread else {})
        where = {"team": {"id": TEAM}, "channel": {"id": sent.chat.id}, "message": message}
        await self._envelope(
            "interactive", {"type": "block_actions", "user": {"id": person.id}, "actions": [action]} | where
        )

    async def react(self, person, message, emoji, *, remove=False):
        item = {"type": "message", "channel": message.chat.id, "ts": message.id}
        kind, name = "reaction_removed" if remove else "reaction_added", {"👍": "+1", "👎": "-1"}.get(emoji, emoji)
        await self._if_subscribed(kind, user=person.id, reaction=name, item=item)

    async def join(self, person, room):
        room.members.append(person)
        await self._notice(room, "channel_join", person)
        await self._if_subscribed("member_joined_channel", channel=room.id, user=person.id, team=TEAM)

    async def leave(self, person, room):
        room.members.remove(person)
        await self._if_subscribed("member_left_channel", channel=room.id, user=person.id, team=TEAM)

    async def promote(self, person, room):
        await self.change_user(person, is_admin=True)

    async def let_in_unnoticed(self, person, room):
        """A guest is in the channel, but does not belong to the workspace."""
        await self.change_user(person, is_restricted=True)
        await self.join(person, room)

    async def make_public(self, room):
        room.public = True
        await self._notice(room, "channel_convert_to_public", room.members[0])

    async def remove_kith(self, room):
        self.not_joined.add(room.id)
        await self._if_subscribed("group_left", channel=room.id)

    async def leave_workspace(self, person):
        await self.change_user(person, deleted=True)

    async def change_user(self, person, **traits):
        person.traits |= traits
        await self._if_subscribed("user_change", user=self._user(person))

    async def _notice(self, room, subtype, person):
        notice = {"ts": self._new_id("message"), "subtype": subtype, "user": person.id, "text": "A notice"}
        self._record(room, notice)
        await self._event(room, notice)

    async def _if_subscribed(self, type, **event):
        if type in self.subscribed:
            await self._envelope(
                "events_api", self._callback({"type": type, "event_ts": self._new_id("event")} | event)
            )

    def _user(self, person):
        profile = {"real_name": person.name, "tz": person.timezone, "locale": "en-GB", "is_bot": person.is_bot}
        return {"id": person.id, "team_id": TEAM} | profile | person.traits

    def _users(self):
        kith = {"id": BOT, "team_id": TEAM, "name": "kith", "is_bot": True}
        slackbot = {"id": "USLACKBOT", "team_id": TEAM, "name": "slackbot", "is_bot": False}
        return {user["id"]: user for user in (kith, slackbot, *map(self._user, self._people.values()))}

    def _conversation(self, chat):
        kind = {"is_im": True} if chat.private else {"name": "Room", "is_private": not chat.public}
        kind |= {} if chat.private else {"is_member": chat.id not in self.not_joined}
        kind |= {"properties": {"posting_restricted_to": {"type": ["admin"]}}} if chat.mutes_kith else {}
        return {"id": chat.id, "creator": chat.members[0].id} | kind | chat.traits

    def _conversations_of(self, given):
        person = self._people.get(given.get("user"))
        return [
            self._conversation(chat)
            for chat in self._chats.values()
            if not chat.thread and chat.id not in self.not_joined and person in (None, *chat.members)
            if not chat.private or "im" in given["types"].split(",")
        ]

    async def drop_connections(self):
        if self._socket is not None:
            await self._socket.close()

    def _new_id(self, kind):
        number = next(self._ids)
        return f"{PREFIXES[kind]}{number}" if kind in PREFIXES else f"{int(time.time())}.{number:06}"

    def _message(self, said):
        thread = {"thread_ts": said.chat.thread} if said.chat.thread else {}
        return (
            {"ts": said.id, "user": said.person.id, "text": said.text}
            | thread
            | ({"bot_id": "B2", "bot_profile": {"name": said.person.name}} if said.person.is_bot else {})
        )

    def _record(self, chat, message):
        thread = message.get("thread_ts")
        self._history[(chat.id, thread) if thread else chat.id].append({"type": "message"} | message)

    def _read_history(self, given):
        """Newest first, and without the replies in threads."""
        channel, latest = self._chat(given).id, given.get("latest")
        found = [m for m in self._history[channel] if latest is None or m["ts"] <= latest]
        page = self._page("messages", found[::-1], given)
        for index, message in enumerate(page["messages"]):
            if replies := self._history.get((channel, message["ts"])):
                page["messages"][index] = message | {"thread_ts": message["ts"], "latest_reply": replies[-1]["ts"]}
        return page

    def _page(self, name, items, given, most=PAGE):
        self._require(int(given.get("limit", 100)) < 1000, "invalid_limit")
        start = int(given.get("cursor", 0))
        end = start + min(most, int(given.get("limit", 100)))
        return {name: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}

    def _callback(self, event):
        return {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(self._ids)}", "event": event}

    async def _event(self, chat, event):
        where = {"type": "message", "channel": chat.id, "channel_type": "im" if chat.private else "channel"}
        await self._envelope("events_api", self._callback(event | where))

    async def _envelope(self, type, payload):
        id = f"envelope-{next(self._ids)}"
        self.envelopes[id] = {"envelope_id": id, "type": type, "payload": payload}
        if self._socket is not None:
            with suppress(ConnectionError):
                await self._socket.send_json(self.envelopes[id])

    async def _hold(self, request):
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self._socket, resent = None, set()
        while waiting := [id for id in self.envelopes if id not in resent]:
            for id in waiting:
                resent.add(id)
                if self.envelopes[id]["type"] == "events_api":
                    await socket.send_json(self.envelopes[id] | {"retry_attempt": 1})
        self._socket = socket
        self.connected.set()
        async for frame in socket:
            self.envelopes.pop(frame.json()["envelope_id"], None)
            self.ephemeral += filter(None, [frame.json().get("payload", {}).get("text")])
        return socket

    def _routes(self):
        return [
            web.route("*", "/api/{method}", self._call),
            web.get("/socket", self._hold),
            web.post("/respond/{id}", self._respond),
            web.get("/files/{file}", self._download),
            web.post("/upload/{file}", self._upload),
        ]

    def _rate_limited(self):
        return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})

    async def _respond(self, request):
        self._responses[request.path] += 1
        if self._responses[request.path] > 5:
            return web.Response(status=404, text="used_url")
        self.ephemeral.append((await request.json())["text"])
        return web.Response(text="ok")

    async def _download(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.Response(text="<!DOCTYPE html>Sign in", content_type="text/html")
        return await self._serve_file(request)

    async def _upload(self, request):
        self._files[request.match_info["file"]].content = await request.read()
        return web.Response(text="OK")

    async def _call(self, request):
        method = request.match_info["method"]
        given = dict(request.query) | dict(
            await (request.json() if request.content_type == "application/json" else request.post())
        )

        async def respond():
            try:
                if (
                    request.headers.get("Authorization")
                    != f"Bearer {APP_TOKEN if method == 'apps.connections.open' else TOKEN}"
                ):
                    raise Answer("invalid_auth")
                self._check_access(method, given.get("channel") or given.get("channel_id"))
                if self.extras_fail and method not in {"auth.test", "apps.connections.open", *SENDS}:
                    raise Answer("missing_scope")
                granted = {"x-oauth-scopes": ",".join(self.scopes)}
                return web.json_response({"ok": True} | (self._answer(method, given) or {}), headers=granted)
            except (Invalid, Answer) as reason:
                return web.json_response({"ok": False, "error": str(reason)})

        self.calls[method] += 1
        if method in self.rate_limited:
            return self._rate_limited()
        if method in READS:
            return await self._spoiled(self.history_faults, request, respond)
        return await (self._with_fault(request, respond) if method in SENDS else respond())

    def _check_access(self, method, channel):
        chat, posts = self._chats.get((channel, None)), method in ("chat.postMessage", "chat.startStream")
        if channel in self.not_joined:
            if not chat.public:
                raise Answer("channel_not_found")
            is_open = method in ("conversations.info", "conversations.members")
            if not (is_open or (posts and "chat:write.public" in self.scopes)):
                raise Answer("not_in_channel")
        if posts and chat and chat.mutes_kith:
            raise Answer("restricted_action")

    def _answer(self, method, given):
        match method:
            case "auth.test":
                return {
                    "user_id": BOT,
                    "user": "kith",
                    "bot_id": "B1",
                    "team_id": TEAM,
                    "url": "https://team.slack.com/",
                }
            case "apps.connections.open":
                return {"url": f"{self.root.replace('http', 'ws')}/socket"}
            case "users.info":
                if given["user"] not in self._users():
                    raise Answer("user_not_found")
                return {"user": self._users()[given["user"]]}
            case "users.list":  # without people from other companies
                return self._page("members", [one for one in self._users().values() if one["team_id"] == TEAM], given)
            case "conversations.open":
                return {"channel": {"id": self._people[given["users"]].chat.id}}
            case "conversations.info":
                return {"channel": self._conversation(self._chat(given))}
            case "conversations.members":
                return self._page("members", [BOT, *(one.id for one in self._chat(given).members)], given, most=2)
            case "users.conversations":
                return self._page("channels", self._conversations_of(given), given)
            case "conversations.history":
                return self._read_history(given)
            case "conversations.replies":
                replies = self._history[given["channel"], given["ts"]]
                return self._page("messages", [m for m in replies if m["ts"] > given.get("oldest", "")], given)
            case "reactions.add":
                self.typing.append(self._chat(given))
                self.reactions.add(given["timestamp"])
            case "reactions.remove":
                self.reactions.discard(given["timestamp"])
            case "chat.postMessage":
                sent = self._post(
                    self._chat(given), **self._content(given), previews=given.get("unfurl_links") is not False
                )
                sent.reply_to = given.get("thread_ts")
                own = {"ts": sent.id, "user": BOT, "bot_id": "B1", "text": given["text"]}
                self._record(sent.chat, own | ({"thread_ts": sent.chat.thread} if sent.chat.thread else {}))
                return {"ts": sent.id, "channel": sent.chat.id}
            case "chat.startStream":
                self._require({"thread_ts", "recipient_user_id"} <= given.keys(), "invalid_arguments")
                sent = self._post(self._chat(given), text=given["markdown_text"])
                self.streaming.add(sent.id)
                self.drafts.append(sent.text)
                return {"ts": sent.id, "channel": sent.chat.id}
            case "chat.appendStream":
                self._check_streaming(given)
                self._sent_by_id[given["ts"]].text += given["markdown_text"]
                self.drafts.append(self._sent_by_id[given["ts"]].text)
            case "chat.stopStream":
                self._check_streaming(given)
                self.streaming.remove(given["ts"])
            case "chat.update":
                if given["ts"] in self.streaming:
                    raise Answer("streaming_state_conflict")
                sent = self._sent_by_id[given["ts"]]
                vars(sent).update(self._content(given) | ({} if "blocks" in given else {"buttons": sent.buttons}))
            case "chat.delete":
                if not self._unpost(given["ts"]):
                    raise Answer("message_not_found")
            case "files.delete":
                self._unpost(next(each.id for each in self.sent if each.file is self._files[given["file"]]))
            case "files.getUploadURLExternal":
                id = self._keep(File(given["filename"], b"", voice=given["filename"].endswith(".ogg")))
                return {"file_id": id, "upload_url": f"{self.root}/upload/{id}"}
            case "files.completeUploadExternal":
                files = json.loads(given["files"])
                self._post(
                    self._chat(given | {"channel": given["channel_id"]}), text="", file=self._files[files[0]["id"]]
                )
                return {"files": files}
            case _:
                self._require(False, "unknown_method")
        return None

    def _check_streaming(self, given):
        self._require(len(given.get("markdown_text", "")) <= 12_000, "msg_too_long")
        if given["ts"] not in self.streaming:
            raise Answer("message_not_in_streaming_state")

    def _chat(self, given):
        id = self._people[given["channel"]].chat.id if given["channel"] in self._people else given["channel"]
        chat = self._chats.get((id, given.get("thread_ts"))) or self._chats.get((id, None))
        if chat is None or (chat.private and chat.members[0].blocks_kith):
            raise Answer("channel_not_found" if chat is None else "cannot_dm_user")
        return chat

    def _content(self, given):
        text, blocks = given.get("text", ""), given.get("blocks", [])
        self._require(text.strip(), "no_text")
        self._require(len(text) <= self.limit, "msg_too_long")
        sections = [block["text"] for block in blocks if block["type"] == "section"]
        buttons = [button for block in blocks if block["type"] == "actions" for button in block["elements"]]
        self._require(all(0 < len(section["text"]) <= 3000 for section in sections), "invalid_blocks")
        self._require(all(0 < len(button["text"]["text"]) <= 75 for button in buttons), "invalid_blocks")
        self._require(len({button["action_id"] for button in buttons}) == len(buttons), "invalid_blocks")
        names_are_linked = given.get("link_names") or any(
            s["type"] == "mrkdwn" and not s.get("verbatim") for s in sections
        )
        return {
            "text": html.unescape(text).replace("\u200b", ""),
            "buttons": {button["text"]["text"]: button["value"] for button in buttons},
            "pings": set(re.findall(r"<[@!](\w+)", text) + (re.findall(r"@(\w+)", text) if names_are_linked else [])),
        }
