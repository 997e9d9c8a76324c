"""Turn Matrix's events into Kith's."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import nio

from adapters.common.inbound import as_poll, kind_of, parse_command, skipping_unreadable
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
from adapters.matrix.api import MatrixPayload, endpoint, object_at, request
from adapters.matrix.encryption import MatrixDevice
from adapters.matrix.mentions import MentionedText, body_of, notified_by, read_mentions
from adapters.matrix.readers import change_of_readers
from adapters.matrix.rendering import BUTTONS
from adapters.matrix.rooms import RoomState

_NUMBER = re.compile(r"(\d{1,2})(?:\.|\ufe0f?\u20e3)?")  # It matches a typed number or a keycap emoji.
_COMMAND_PREFIX = re.compile(r"\A[!！](?=[a-zA-Z]\w*(?:\s|\Z))")  # Clients keep the slash for their own commands.
_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
_LOOKED_BACK = 30  # Kith searches this many events for the message that a bare number answers.
_MOST_MENTIONS = 10


class MatrixReader:
    def __init__(self, client: nio.AsyncClient, device: MatrixDevice) -> None:
        self._client, self._device, self._me = client, device, client.user_id
        self._told_of_encryption = Recent[bool]()

    async def read(self, room: RoomState, event: MatrixPayload) -> Incoming | None:
        """A malformed event is logged and skipped. If it is a message to Kith, its sender is told."""
        is_by_another = event.get("sender") not in (room.private_with, self._me, *room.bridge_bots)
        if room.private_with and is_by_another and "state_key" not in event and event.get("type") != "m.room.redaction":
            # The chat's person has named the sender as a service member, and reads whatever Kith answers here.
            room = replace(room, private_with=None)
        with skipping_unreadable("Matrix"):
            return await self._read(room, event)
        with skipping_unreadable("Matrix"):
            is_addressed = event["sender"] == room.private_with or self._me in notified_by(event["content"])
            if event["type"] == "m.room.message" and is_addressed:
                return _empty_message(room, event).model_copy(update={"unread": ("other",)})
        return None

    async def _read(self, room: RoomState, event: MatrixPayload) -> Incoming | None:
        kind, content, id = event["type"], event["content"], event["event_id"]
        at, sender = _time_of(event), room.account(event["sender"])
        relation = object_at(content, "m.relates_to")
        if "state_key" in event and (change := change_of_readers(room, event, self._me, at)):
            return change
        if sender.id == self._me:
            return None
        if kind == "m.room.message" and _is_by_a_bot(room, event):
            return await self._bot_message(room, event)
        if kind == "m.room.redaction":
            return Deletion(id=id, place=room.place(), at=at, message_id=event.get("redacts") or content["redacts"])
        if kind == "m.room.tombstone" and event.get("state_key") == "":
            moved = replace(room, id=content["replacement_room"]).place()
            return RoomMoved(id=id, place=room.place(), at=at, to=moved)
        if sender.id in room.bridge_bots:
            return None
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
            # The new content has no relation of its own, but may repeat a reply's quotation.
            edited = content["m.new_content"] | {"m.relates_to": original["content"].get("m.relates_to")}
            place, text = room.place(_thread_of(original)), self._said(room, edited).text
            return Edit(id=id, place=place, at=at, sender=sender, message_id=relation["event_id"], text=text)
        if not content or kind not in ("m.room.message", "m.room.encrypted", "m.sticker", *_POLLS):
            return None
        if kind == "m.room.encrypted":
            return self._undecrypted(_empty_message(room, event))
        return await self._message(room, event, _empty_message(room, event))

    async def _message(self, room: RoomState, event: MatrixPayload, empty: Message) -> Incoming:
        content = event["content"]
        relation, kind, said = object_at(content, "m.relates_to"), content.get("msgtype"), self._said(room, content)
        replied_to = object_at(relation, "m.in_reply_to").get("event_id")
        replied_to = empty.place.thread if relation.get("is_falling_back") or not replied_to else replied_to
        earlier = await self._event(room, replied_to) if replied_to else None
        # A client adds the author of the message that is replied to, and some add whom that message mentioned.
        is_real_reply = earlier and not relation.get("is_falling_back")
        inherited = {earlier["sender"], *notified_by(earlier["content"])} if earlier and is_real_reply else set()
        text, mentioned = said.text, [*said.users, *(user for user in notified_by(content) if user not in inherited)]
        is_reply = earlier is not None and earlier["sender"] == self._me
        is_mentioned = self._me in mentioned
        addressed = empty.place.private or is_reply or is_mentioned
        others = [user for user in dict.fromkeys(mentioned) if user != self._me]
        if _NUMBER.fullmatch(text) and (addressed or not (others or is_real_reply)):
            asked = earlier if earlier and _buttons(earlier) else await self._latest_before(room, event, addressed)
            if press := self._press(room, event, asked, text, empty.at):
                return press
        attachments = _attachments(content)
        fields = {
            "text": text,
            "addressed": addressed,
            "quoted": body_of(earlier["content"]) or None if earlier and addressed else None,
            "reply_to": self._replied_to(room, earlier) if earlier else None,
            "mentions": tuple(map(room.account, others[:_MOST_MENTIONS])),
            "attachments": attachments,
            "unread": ("video",) if kind == "m.video" else () if text or attachments or is_mentioned else ("other",),
        }
        return parse_command(empty.model_copy(update=fields))

    def _replied_to(self, room: RoomState, event: MatrixPayload) -> RepliedTo:
        return RepliedTo(
            message_id=event["event_id"],
            author=room.account(event["sender"]),
            by="kith" if event["sender"] == self._me else "bot" if _is_by_a_bot(room, event) else "person",
            at=_time_of(event),
            attachments=_attachments(event["content"]),
        )

    async def _bot_message(self, room: RoomState, event: MatrixPayload) -> BotMessage | None:
        relation, original = object_at(event, "content", "m.relates_to"), event
        if edited := relation.get("rel_type") == "m.replace":
            original = await self._event(room, relation["event_id"]) or {}
        text = body_of(event["content"]["m.new_content"] if edited else event["content"])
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

    def _said(self, room: RoomState, content: MatrixPayload) -> MentionedText:
        """Returns the message's text, in which a command has Kith's usual slash."""
        if poll := content.get(_POLLS[1]) or content.get("m.poll"):
            return MentionedText(
                as_poll(_extensible_text(poll["question"]), map(_extensible_text, poll["answers"])), []
            )
        has_file = "url" in content or "file" in content
        if has_file and content.get("filename", content.get("body")) == content.get("body"):
            return MentionedText("", [])  # The body is a caption only if the file has another name.
        if content.get("msgtype") == "m.location":
            return MentionedText(f"[Location] {content['geo_uri'].removeprefix('geo:').partition(';')[0]}", [])
        said = read_mentions(room, content, self._me)
        return replace(said, text=_COMMAND_PREFIX.sub("/", said.text))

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
            event = await request(self._client, "GET", endpoint("rooms", room.id, "event", id))
        except Refused:
            return None
        return self._device.decrypted(room.id, event)

    async def _latest_before(self, room: RoomState, event: MatrixPayload, addressed: bool) -> MatrixPayload | None:
        """Returns Kith's last message with buttons in the conversation, unless this person has said more since.

        A number that is not addressed to Kith may answer someone else, so then nobody may have said more.
        """
        path = endpoint("rooms", room.id, "context", event["event_id"], limit=_LOOKED_BACK)
        try:
            before = (await request(self._client, "GET", path))["events_before"]
        except Refused:
            return None
        for each in (self._device.decrypted(room.id, one) for one in before):
            if each["type"] != "m.room.message" or room.place(_thread_of(each)) != room.place(_thread_of(event)):
                continue
            if each["sender"] == self._me and _buttons(each):
                return each
            interrupts = each["sender"] == event["sender"] if addressed else each["sender"] != self._me
            if interrupts and not _NUMBER.fullmatch(self._said(room, each["content"]).text):
                break
        return None


def _empty_message(room: RoomState, event: MatrixPayload) -> Message:
    id, place, sender = event["event_id"], room.place(_thread_of(event)), room.account(event["sender"])
    return Message(id=id, place=place, at=_time_of(event), sender=sender, message_id=id, text="")


def _is_by_a_bot(room: RoomState, event: MatrixPayload) -> bool:
    """Matrix does not mark a bot's account, but bots send notices and people's clients do not."""
    return event["content"].get("msgtype") == "m.notice" or event["sender"] in room.bridge_bots


def _time_of(event: MatrixPayload) -> datetime:
    return datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)


def _thread_of(event: MatrixPayload) -> str | None:
    relation = object_at(event, "content", "m.relates_to")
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
