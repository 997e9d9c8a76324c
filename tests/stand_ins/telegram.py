"""Telegram's Bot API on loopback."""

import asyncio
import itertools
import json
import re
import time
from collections import deque
from contextlib import suppress

from aiohttp import web

from adapters.telegram import TelegramChannel
from tests.stand_ins.platform import File, Invalid, Platform, Said, Sent, specification, utf16_length

TOKEN = "4242:stand-in-telegram-secret"
BOT = {"id": 4242, "is_bot": True, "first_name": "Kith", "username": "kith_bot"}
SENDS = {"sendMessage", "editMessageText", "sendDocument", "sendPhoto", "sendVoice"}
OWNER = {"status": "creator", "is_anonymous": False}
RIGHTS = "be_edited manage_chat delete_messages manage_video_chats restrict_members promote_members change_info"
RIGHTS += " invite_users post_stories edit_stories delete_stories"
ADMIN = OWNER | {"status": "administrator"} | {f"can_{right}": False for right in RIGHTS.split()}


def failure(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return web.json_response(body | ({"parameters": parameters} if parameters else {}), status=status)


class Answer(Exception):
    """A refusal that is no fault of the request."""


class TelegramServer(Platform):
    name, token, limit = "telegram", TOKEN, 4096

    def __init__(self):
        super().__init__()
        self.updates = deque()  # not yet confirmed
        self.webhook = None
        self.revoked = False
        self.is_admin = True  # Kith, in every group
        self.privacy_mode = False
        self.heard_lately = set()  # A bot that is no admin is told only of these people's membership.
        self._allowed = None  # the kinds of update that were last asked for
        self.largest_upload = 50 * 2**20
        self.offsets = deque(maxlen=10)  # of the latest polls
        self._update_ids = itertools.count(1)
        self._arrived = asyncio.Event()
        self._poll = None
        self._moved = {}

    @property
    def environment(self):
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "KITH_TELEGRAM_API_URL": self.root}

    @property
    def unacknowledged(self):
        return len(self.updates)

    def channel(self, token=TOKEN, **options):
        return TelegramChannel(token, self.root, **options)

    async def say(self, person, text, chat=None, *, mention=True, file=None, reply_to=None, **more):
        chat = chat or person.chat
        self.heard_lately.add(person)
        if mention and not chat.private and not isinstance(reply_to, Sent):
            text = re.sub(r"^(/\w+)", r"\1@kith_bot", text) if text.startswith("/") else f"@kith_bot {text}"
        said = Said(self._new_id("message"), person, chat, text)
        message = self._message(said.id, chat, self._user(person)) | {"caption" if file else "text": text} | more
        if file:
            stored = {"file_id": self._keep(file), "file_unique_id": "u", "mime_type": file.media_type}
            message |= (
                {"voice": stored | {"duration": 2}} if file.voice else {"document": stored | {"file_name": file.name}}
            )
        said.payload = dict(message)
        if isinstance(reply_to, Said):
            message["reply_to_message"] = reply_to.payload
        elif reply_to:
            message["reply_to_message"] = self._message(reply_to.id, chat, BOT) | {"text": reply_to.text}
        elif chat.thread:
            opening = {"forum_topic_created": {"name": "Topic", "icon_color": 0}}
            message["reply_to_message"] = self._message(chat.thread, chat, BOT) | opening
        self._update(message=message)
        return said

    async def command(self, person, name, arguments="", chat=None):
        await self.say(person, f"/{name} {arguments}".strip(), chat)

    async def edit(self, said, text):
        message = self._message(said.id, said.chat, self._user(said.person))
        self._update(edited_message=message | {"text": text, "edit_date": int(time.time())})

    async def delete(self, said):
        """Telegram does not tell bots."""

    async def press(self, person, sent, label):
        query = {
            "id": str(next(self._ids)),
            "from": self._user(person),
            "chat_instance": "1",
            "data": sent.buttons[label],
        }
        self._update(callback_query=query | {"message": self._message(sent.id, sent.chat, BOT) | {"text": sent.text}})

    async def react(self, person, message, emoji, *, remove=False):
        lists = [[], [{"type": "emoji", "emoji": emoji}]]
        where = {"chat": self._message(0, message.chat, BOT)["chat"], "message_id": int(message.id)}
        change = {"old_reaction": lists[remove], "new_reaction": lists[not remove], "date": int(time.time())}
        self._update_for_admins("message_reaction", where | change | {"user": self._user(person)})

    async def join(self, person, room):
        room.members.append(person)
        self._member_changed(room, person, "left", new_chat_members=[self._user(person)])

    async def leave(self, person, room):
        room.members.remove(person)
        self._member_changed(room, person, "member", left_chat_member=self._user(person))

    async def promote(self, person, room):
        room.promoted.append(person)
        self._member_changed(room, person, "member")

    async def let_in_unnoticed(self, person, room):
        """They were there before Kith, and have never spoken."""
        room.members.append(person)

    async def make_public(self, room):
        """Telegram does not tell bots."""
        room.traits["username"] = "the_room"

    async def remove_kith(self, room):
        room.has_kith = False
        self._update(
            my_chat_member=self._change(room, {"status": "member", "user": BOT}, {"status": "left", "user": BOT})
        )

    def _member_changed(self, room, person, before, **notice):
        self.heard_lately.add(person)
        if notice and not room.traits.get("has_hidden_members"):
            self._update(message=self._message(self._new_id("message"), room, self._user(room.members[0])) | notice)
        was = {"status": before, "user": self._user(person)}
        self._update_for_admins("chat_member", self._change(room, was, self._member(person, room)))

    def _update_for_admins(self, kind, content):
        if self.is_admin and kind in (self._allowed or ()):
            self._update(**{kind: content})

    def _change(self, room, old, new):
        return self._message(0, room, self._user(room.members[0])) | {"old_chat_member": old, "new_chat_member": new}

    def _member(self, person, room):
        ordinary = {"status": "member" if person in room.members else "left"}
        status = OWNER if person is room.members[0] else ADMIN if person in room.promoted else ordinary
        return status | {"user": self._user(person)} | person.traits

    def migrate(self, room):
        """A group becomes a supergroup, with a new id."""
        moved = self.room(*room.members)
        self._moved[room.id] = int(moved.id)
        notice = self._message(self._new_id("message"), room, self._user(room.members[0]))
        self._update(message=notice | {"migrate_to_chat_id": int(moved.id)})
        return moved

    def pass_a_quiet_week(self):
        """Telegram then numbers updates from a random start, which may be lower."""
        self._update_ids = itertools.count(1)

    async def drop_connections(self):
        if self._poll and self._poll.transport:
            self._poll.transport.abort()

    def _new_id(self, kind):
        return f"-100{next(self._ids):010}" if kind == "room" else str(next(self._ids))

    def _private_chat_id(self, person):
        return person.id

    def _user(self, person):
        return {"id": int(person.id), "is_bot": person.is_bot, "first_name": person.name, "language_code": "en"}

    def _message(self, id, chat, sender):
        where = {"id": int(chat.id)} | (
            {"type": "private"} if chat.private else {"type": "supergroup", "title": "Room"}
        )
        topic = {"message_thread_id": int(chat.thread), "is_topic_message": True} if chat.thread else {}
        return {"message_id": int(id), "date": int(time.time()), "chat": where, "from": sender} | topic

    def _update(self, **content):
        self.updates.append({"update_id": next(self._update_ids)} | content)
        self._arrived.set()

    def _routes(self):
        return [web.post("/bot{token}/{method}", self._call), web.get(f"/file/bot{TOKEN}/{{file}}", self._serve_file)]

    def _rate_limited(self):
        return failure(429, "Too Many Requests: retry after 1", retry_after=1)

    async def _call(self, request):
        method, given = request.match_info["method"], dict(await request.post())
        self.calls[method] += 1
        if request.match_info["token"] != TOKEN or self.revoked:
            return failure(401, "Unauthorized")
        if self.extras_fail and method not in {"getMe", "getUpdates", *SENDS}:
            return failure(404, "Not Found")

        async def answer():
            try:
                self._check(method, given)
                result = self._updates(request, given) if method == "getUpdates" else self._answer(method, given)
                return web.json_response({"ok": True, "result": await result})
            except Invalid as reason:
                return failure(400, f"Bad Request: {reason}")
            except Answer as refusal:
                return refusal.args[0]

        return await (self._with_fault(request, answer) if method in SENDS else answer())

    def _check(self, method, given):
        if published := specification("telegram-bot-api.json"):
            fields = {field["name"]: field for field in published["methods"][method].get("fields", [])}
            self._require(given.keys() <= fields.keys(), f"{method} has no {given.keys() - fields.keys()}")
            for name, field in fields.items():
                self._require(name in given or not field["required"], f"{method} needs {name}")
                if name in given and field["types"] == ["Integer"]:
                    self._require(re.fullmatch(r"-?\d+", given[name]), f"{name} must be an integer")

    async def _updates(self, request, given):
        self._poll, self._allowed = request, json.loads(given["allowed_updates"])
        self.connected.set()
        self.offsets.append(given.get("offset"))
        while self.updates and self.updates[0]["update_id"] < int(given.get("offset", 0)):
            self.updates.popleft()
        if not self.updates:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), int(given.get("timeout", 0)))
        if self._poll is not request:
            raise Answer(failure(409, "Conflict: terminated by other getUpdates request"))
        return list(itertools.islice(self.updates, 100))

    async def _answer(self, method, given):
        match method:
            case "getMe":
                return BOT | {"can_read_all_group_messages": not self.privacy_mode}
            case "setMyCommands":
                commands = json.loads(given["commands"])
                self._require(
                    all(re.fullmatch("[a-z0-9_]{1,32}", c["command"]) for c in commands), "BOT_COMMAND_INVALID"
                )
                self.menu = [command["command"] for command in commands]
            case "setWebhook":
                self.webhook = given
                self.connected.set()
            case "sendChatAction":
                self.typing.append(self._chat(given))
            case "getFile":
                return {"file_id": given["file_id"], "file_unique_id": "u", "file_path": given["file_id"]}
            case "getChat":
                room = self._chat(given)
                allowed = {"permissions": {"can_send_messages": not room.mutes_kith, "can_send_documents": True}}
                history = {"has_visible_history": True} if self.is_admin and not room.hides_history else {}
                return self._message(0, room, BOT)["chat"] | history | allowed | room.traits
            case "getChatAdministrators":
                room = self._chat(given)
                admins = [one for one in room.admins if not one.is_bot or given.get("return_bots") == "true"]
                return [self._member(one, room) for one in admins] + [ADMIN | {"user": BOT}] * self.is_admin
            case "getChatMemberCount":
                return len(self._chat(given).members) + 1
            case "getChatMember":
                return self._ask_about(given["user_id"], self._chat(given))
            case "sendMessage":
                if self._chat(given).mutes_kith and not self.is_admin:
                    raise Answer(failure(400, "Bad Request: not enough rights to send text messages to the chat"))
                replied = json.loads(given.get("reply_parameters", "{}")).get("message_id")
                sent = self._post(self._chat(given), **self._content(given), reply_to=replied and str(replied))
                return self._posted(sent)
            case "sendMessageDraft":
                self._require(self._chat(given).private and int(given["draft_id"]), "TEXTDRAFT_PEER_INVALID")
                self.drafts.append(self._content(given)["text"])
            case "deleteMessage":
                if not self._unpost(given["message_id"]):
                    raise Answer(failure(400, "Bad Request: message to delete not found"))
                return True
            case "editMessageText":
                sent, content = self._sent_by_id[given["message_id"]], self._content(given)
                if vars(sent) | content == vars(sent):
                    raise Answer(failure(400, "Bad Request: message is not modified"))
                vars(sent).update(content)
                return self._posted(sent)
            case "sendDocument" | "sendPhoto" | "sendVoice":
                upload = given[method.removeprefix("send").lower()]
                with upload.file:
                    file = File(upload.filename, upload.file.read(), upload.content_type, voice=method == "sendVoice")
                if len(file.content) > self.largest_upload:
                    raise Answer(failure(413, "Request Entity Too Large"))
                return self._posted(self._post(self._chat(given), text="", file=file))
        return True

    def _ask_about(self, id, room):
        if id == str(BOT["id"]):
            return (ADMIN if self.is_admin else {"status": "member"}) | {"user": BOT}
        if room.traits.get("has_hidden_members") and not self.is_admin:
            raise Answer(failure(400, "Bad Request: CHAT_ADMIN_REQUIRED"))
        if id not in self._people or not (self.is_admin or self._people[id] in self.heard_lately):
            raise Answer(failure(400, "Bad Request: user not found"))
        return self._member(self._people[id], room)

    def _posted(self, sent):
        return self._message(sent.id, sent.chat, BOT) | {"text": sent.text}

    def _chat(self, given):
        if moved := self._moved.get(given["chat_id"]):
            raise Answer(failure(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=moved))
        chat = self._chats.get((given["chat_id"], given.get("message_thread_id")))
        if chat is None:
            raise Answer(failure(400, "Bad Request: chat not found"))
        if not chat.has_kith:
            raise Answer(failure(403, "Forbidden: bot was kicked from the supergroup chat"))
        if chat.private and chat.members[0].blocks_kith:
            raise Answer(failure(403, "Forbidden: bot was blocked by the user"))
        return chat

    def _content(self, given):
        text, entities = given["text"], json.loads(given.get("entities", "[]"))
        self._require(text.strip(), "message text is empty")
        self._require(utf16_length(text) <= self.limit, "message is too long")
        self._require(
            all(0 < e["length"] <= utf16_length(text) - e["offset"] for e in entities), "can't parse entities"
        )
        keys = [key for row in json.loads(given.get("reply_markup", "{}")).get("inline_keyboard", []) for key in row]
        self._require(all(0 < len(key["callback_data"].encode()) <= 64 for key in keys), "BUTTON_DATA_INVALID")
        code = [range(e["offset"], e["offset"] + e["length"]) for e in entities if e["type"] in ("code", "pre")]
        handles = re.finditer(r"(?<![\w/])@(\w{5,32})", text, re.ASCII)
        pings = {h[1] for h in handles if not any(utf16_length(text[: h.start()]) in span for span in code)}
        pings |= {e["url"].removeprefix("tg://user?id=") for e in entities if e.get("url", "").startswith("tg:")}
        return {
            "text": text,
            "buttons": {key["text"]: key["callback_data"] for key in keys},
            "pings": pings,
            "previews": not json.loads(given.get("link_preview_options", "{}")).get("is_disabled"),
        }
