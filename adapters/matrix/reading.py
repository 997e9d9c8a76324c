"""Turn Matrix's events into Kith's."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

import nio

from adapters.common.inbound import as_poll, kind_of, parse_command, without_own_mention
from adapters.common.recent import Recent
from adapters.events import (
    Attachment,
    BotMessage,
    Deletion,
    Edit,
    Incoming,
    Message,
    Press,
    Reaction,
    Refused,
    RepliedTo,
    RoomMoved,
)
from adapters.matrix.api import MatrixPayload, call
from adapters.matrix.readers import change_of_readers
from adapters.matrix.rendering import BUTTONS
from adapters.matrix.rooms import RoomState

_NUMBER = re.compile(r"(\d{1,2})(?:\.|\ufe0f?\u20e3)?")  # It matches a typed number or a keycap emoji.
_REPLY_FALLBACK = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n")
_PILL = re.compile(r'href="https://matrix\.to/#/((?:@|%40)[^"?]+)')
_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
_LOOKED_BACK = 30  # Kith searches this many events for the message that a bare number answers.
_MOST_MENTIONS = 10


class MatrixReader:
    def __init__(self, client: nio.AsyncClient) -> None:
        self._client, self._me = client, client.user_id
        self._told_of_encryption = Recent[bool]()

    async def read(self, room: RoomState, event: MatrixPayload) -> Incoming | None:
        kind, content, id = event["type"], event["content"], event["event_id"]
        at, sender = _time_of(event), room.account(event["sender"])
        relation = content.get("m.relates_to") or {}
        if "state_key" in event and (change := change_of_readers(room, event, self._me, at)):
            return change
        if sender.id == self._me:
            return None
        if _is_by_a_bot(event):
            return await self._bot_message(room, event)
        if kind == "m.room.redaction":
            return Deletion(id=id, place=room.place(), at=at, message_id=event.get("redacts") or content["redacts"])
        if kind == "m.room.tombstone":
            moved = room.place().model_copy(update={"chat": content["replacement_room"]})
            return RoomMoved(id=id, place=room.place(), at=at, to=moved)
        if kind == "m.reaction" and relation:
            number = _NUMBER.fullmatch(relation["key"])
            asked = await self._event(room, relation["event_id"]) if number else None
            return self._press(room, event, asked, relation["key"], at) or Reaction(
                id=id,
                place=room.place(),
                at=at,
                sender=sender,
                message_id=relation["event_id"],
                added=(relation["key"],),
                deleted_as=id,
            )
        if relation.get("rel_type") == "m.replace":
            original = await self._event(room, relation["event_id"])
            if original is None or original["sender"] != sender.id or "m.new_content" not in content:
                return None
            place, text = room.place(_thread_of(original)), self._text(room, content["m.new_content"])
            return Edit(id=id, place=place, at=at, sender=sender, message_id=relation["event_id"], text=text)
        if not content or kind not in ("m.room.message", "m.room.encrypted", "m.sticker", *_POLLS):
            return None
        message = Message(id=id, place=room.place(_thread_of(event)), at=at, sender=sender, message_id=id, text="")
        if kind == "m.room.encrypted":
            return self._undecrypted(message)
        return await self._message(room, event, message)

    async def _message(self, room: RoomState, event: MatrixPayload, empty: Message) -> Incoming:
        content = event["content"]
        relation, kind, text = content.get("m.relates_to") or {}, content.get("msgtype"), self._text(room, content)
        replied_to = relation.get("m.in_reply_to", {}).get("event_id")
        replied_to = empty.place.thread if relation.get("is_falling_back") or not replied_to else replied_to
        earlier = await self._event(room, replied_to) if replied_to else None
        pills = map(unquote, _PILL.findall(content.get("formatted_body") or ""))
        mentioned = list(dict.fromkeys([*content.get("m.mentions", {}).get("user_ids", ()), *pills]))
        is_reply = earlier is not None and earlier["sender"] == self._me
        is_mentioned = self._me in mentioned or bool(re.search(self._own_name(room), _body(content)))
        addressed = empty.place.private or is_reply or is_mentioned
        if addressed and _NUMBER.fullmatch(text):
            asked = earlier if earlier and _buttons(earlier) else await self._latest_before(room, event)
            if press := self._press(room, event, asked, text, empty.at):
                return press
        attachments = _attachments(content)
        fields = {
            "text": re.sub(r"\A!(?=[a-zA-Z]\w*(?:\s|\Z))", "/", text),  # clients keep a slash for their own commands
            "addressed": addressed,
            "quoted": _body(earlier["content"]) or None if earlier and addressed else None,
            "reply_to": self._replied_to(room, earlier) if earlier else None,
            "mentions": tuple(room.account(user) for user in mentioned[:_MOST_MENTIONS] if user != self._me),
            "attachments": attachments,
            "unread": ("video",) if kind == "m.video" else () if text or attachments or is_mentioned else ("other",),
        }
        return parse_command(empty.model_copy(update=fields))

    def _replied_to(self, room: RoomState, event: MatrixPayload) -> RepliedTo:
        return RepliedTo(
            message_id=event["event_id"],
            author=room.account(event["sender"]),
            by="kith" if event["sender"] == self._me else "bot" if _is_by_a_bot(event) else "person",
            at=_time_of(event),
            attachments=_attachments(event["content"]),
        )

    async def _bot_message(self, room: RoomState, event: MatrixPayload) -> BotMessage | None:
        relation, original = event["content"].get("m.relates_to") or {}, event
        if edited := relation.get("rel_type") == "m.replace":
            original = await self._event(room, relation["event_id"]) or {}
        text = _body(event["content"]["m.new_content"] if edited else event["content"])
        if room.private_with or not text or original.get("sender") != event["sender"]:
            return None
        return BotMessage(
            id=event["event_id"],
            place=room.place(_thread_of(original)),
            at=_time_of(event),
            sender=room.account(event["sender"]),
            message_id=original["event_id"],
            text=text,
            edited=edited,
        )

    def _text(self, room: RoomState, content: MatrixPayload) -> str:
        if poll := content.get(_POLLS[1]) or content.get("m.poll"):
            return as_poll(_extensible_text(poll["question"]), map(_extensible_text, poll["answers"]))
        if "url" in content or "file" in content:  # its body is a caption only if the file has another name
            return _body(content) if content.get("filename", content.get("body")) != content.get("body") else ""
        if content.get("msgtype") == "m.location":
            return f"[Location] {content['geo_uri'].removeprefix('geo:').partition(';')[0]}"
        return without_own_mention(_body(content), self._own_name(room))

    def _own_name(self, room: RoomState) -> str:
        """Returns a pattern for a mention of Kith. The display name counts only where it opens the message."""
        name = re.escape(room.account(self._me).name)
        return rf"{re.escape(self._me)}|(?i:@{name}\b|\A{name}(?=[,:，：]))"

    def _press(
        self, room: RoomState, event: MatrixPayload, asked: MatrixPayload | None, typed: str, at: datetime
    ) -> Press | None:
        number = _NUMBER.fullmatch(typed)
        buttons = dict(enumerate(_buttons(asked), 1)) if asked and asked["sender"] == self._me else {}
        if not (asked and number and (button := buttons.get(int(number[1])))):
            return None
        place, sender = room.place(_thread_of(asked)), room.account(event["sender"])
        return Press(
            id=event["event_id"], place=place, at=at, sender=sender, message_id=asked["event_id"], data=button["data"]
        )

    def _undecrypted(self, message: Message) -> Message | None:
        """Reports an undecryptable message. Kith cannot tell whether it was addressed, so a room hears once an hour."""
        if not message.place.private and self._told_of_encryption.get(message.place.chat):
            return None
        self._told_of_encryption.put(message.place.chat, True)
        return message.model_copy(update={"unread": ("encrypted",)})

    async def _event(self, room: RoomState, id: str) -> MatrixPayload | None:
        try:
            event = (await call(self._client.room_get_event(room.id, id))).event
        except Refused:
            return None
        return decrypted(self._client, room.id, event)

    async def _latest_before(self, room: RoomState, event: MatrixPayload) -> MatrixPayload | None:
        """Returns Kith's last message with buttons in the conversation, unless this person has said more since."""
        context = await call(self._client.room_context(room.id, event["event_id"], _LOOKED_BACK))
        for each in (decrypted(self._client, room.id, one) for one in context.events_before):
            if each["type"] != "m.room.message" or room.place(_thread_of(each)) != room.place(_thread_of(event)):
                continue
            if _buttons(each):
                return each
            if each["sender"] == event["sender"] and not _NUMBER.fullmatch(self._text(room, each["content"])):
                break
        return None


def decrypted(client: nio.AsyncClient, room: str, event: nio.Event) -> MatrixPayload:
    """Returns the decrypted event. It stays an `m.room.encrypted` if its key has not arrived."""
    outer = event.source.get("content", {}).get("m.relates_to")  # a relation may be sent only in the clear
    if isinstance(event, nio.MegolmEvent):
        event.room_id = room
        with suppress(nio.EncryptionError):
            event = client.decrypt_event(event)
    return {**event.source, "content": ({"m.relates_to": outer} if outer else {}) | event.source.get("content", {})}


def _is_by_a_bot(event: MatrixPayload) -> bool:
    """Matrix does not mark a bot's account, but bots send notices and people's clients do not."""
    return bool(event["content"].get("msgtype") == "m.notice")


def _time_of(event: MatrixPayload) -> datetime:
    return datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)


def _body(content: MatrixPayload) -> str:
    return _REPLY_FALLBACK.sub("", content.get("body") or "")


def _thread_of(event: MatrixPayload) -> str | None:
    relation = event["content"].get("m.relates_to") or {}
    return relation.get("event_id") if relation.get("rel_type") == "m.thread" else None


def _buttons(event: MatrixPayload) -> list[MatrixPayload]:
    return list(event["content"].get("m.new_content", event["content"]).get(BUTTONS, ()))


def _extensible_text(holder: MatrixPayload) -> str:
    return str(holder.get("org.matrix.msc1767.text") or holder["m.text"][0]["body"])


def _attachments(content: MatrixPayload) -> tuple[Attachment, ...]:
    has_file = content.get("msgtype") in ("m.file", "m.image", "m.audio") and ("url" in content or "file" in content)
    return (_attachment(content),) if has_file else ()


def _attachment(content: MatrixPayload) -> Attachment:
    info = content.get("info") or {}
    return Attachment(
        # An encrypted file's `file` holds its key.
        reference=json.dumps(content.get("file") or {"url": content["url"]}),
        name=content.get("filename") or content.get("body") or "file",
        kind="voice" if content["msgtype"] == "m.audio" else kind_of(info.get("mimetype")),
        media_type=info.get("mimetype"),
        size=info.get("size"),
        seconds=info["duration"] / 1000 if info.get("duration") else None,
    )
