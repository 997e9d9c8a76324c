"""Turn Slack's events, slash commands and button presses into Kith's events."""

import asyncio
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from adapters.common.inbound import (
    as_forwarded,
    first_word,
    kind_of,
    own_words,
    parse_command,
    with_file_names,
    without_own_mention,
)
from adapters.events import (
    Account,
    Attachment,
    BotMessage,
    Command,
    Deletion,
    Edit,
    Incoming,
    Message,
    Place,
    Press,
    Reaction,
    RepliedTo,
    Unreadable,
)
from adapters.slack.api import SlackPayload
from adapters.slack.directory import PLATFORM, SLACKBOT, SlackDirectory
from adapters.slack.reader_changes import SlackReaderChanges, changes_readers

MESSAGES = ("message", "app_mention")  # a mention arrives as both; they get the same id, and the inbox keeps one
_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_BRACKETED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_MOST_MENTIONS = 10
_SKIPPED_BLOCKS = ("actions", "rich_text")  # Rich text repeats the message's `text`.
_CLIPS = ("slack_audio", "slack_video")  # These are recorded in Slack, like a voice or video note.


class SlackReader:
    def __init__(
        self, directory: SlackDirectory, reader_changes: SlackReaderChanges, me: str, my_bot: str | None
    ) -> None:
        self._directory, self._reader_changes, self._me = directory, reader_changes, me
        self._my_bot = my_bot
        self._own_name = rf"<@{me}(?:\|[^<>]*)?>"

    async def read(self, body: SlackPayload) -> Incoming | None:
        if "command" in body:
            return await self._command(body)
        if body.get("type") == "block_actions":
            return await self._press(body)
        return await self.read_event(body["event"], body.get("team_id")) if "event" in body else None

    async def read_event(self, event: SlackPayload, team: str | None) -> Incoming | None:
        if changes_readers(event):
            return await self._reader_changes.read(event, team)
        if event.get("type") in ("reaction_added", "reaction_removed"):
            return await self._reaction(event, team)
        return await self._message(event, team) if event.get("type", "message") in MESSAGES else None

    async def _message(self, event: SlackPayload, team: str | None) -> Incoming | None:
        subtype, previous = event.get("subtype"), event.get("previous_message") or {}
        message = event.get("message") or previous or event
        deleted = subtype == "message_deleted" or message.get("subtype") == "tombstone"
        number = event.get("deleted_ts") or message["ts"]
        if deleted or message.get("text") != previous.get("text"):
            self._directory.forget_thread_start(event["channel"], number)
        if self._is_mine(message) or (not deleted and message.get("user") == SLACKBOT):
            return None
        place = await self._place(event["channel"], team, message, event.get("channel_type"))
        at = _time_of(event.get("event_ts") or event["ts"])
        if deleted:
            return Deletion(id=f"deletion:{number}", place=place, at=at, message_id=number)
        if message.get("bot_id"):
            return await self._bot_message(event, message, place, at)
        if message.get("subtype") not in _WRITTEN_BY_PEOPLE or "user" not in message:
            return None
        typed = message.get("text") or ""
        sender = await self._directory.account(message["user"], message.get("user_team") or team)
        text, mentions = await self._decode_markup(typed, team)
        if subtype == "message_changed":
            edit = Edit(
                id=f"edit:{number}:{event['ts']}", place=place, at=at, sender=sender, message_id=number, text=text
            )
            return edit if typed != previous.get("text") else None  # A link preview or a reply also counts as a change.
        shared = [each for each in message.get("attachments", ()) if each.get("is_share")]
        files = [file for holder in (message, *shared) for file in holder.get("files", ())]
        attachments = tuple(_attachment(file) for file in files if _unreadable(file) is None)
        unread = tuple(dict.fromkeys(filter(None, map(_unreadable, files))))
        text = "\n".join(filter(None, [text, *_table_rows(message)]))
        if shared and not text:
            text = as_forwarded((await self._decode_markup(_forwarded(message), team))[0])
        if not (typed or text or attachments or unread):
            unread = ("other",)
        answers_kith = message.get("parent_user_id") == self._me
        addressed = place.private or answers_kith or bool(re.search(self._own_name, typed))
        quoted, reply_to = (
            await self._replied(message, place) if addressed and own_words(text) == text else (None, None)
        )
        return parse_command(
            Message(
                id=number,
                place=place,
                at=at,
                sender=sender,
                message_id=number,
                text=text,
                addressed=addressed,
                quoted=quoted or None,
                reply_to=reply_to,
                unread=unread,
                mentions=mentions,
                attachments=attachments,
            )
        )

    async def _replied(self, message: SlackPayload, place: Place) -> tuple[str, RepliedTo | None]:
        """Returns the message that this one forwards, or that starts its thread. Slack has no other kind of reply."""
        team = place.workspace
        if shared := next((each for each in message.get("attachments", ()) if each.get("is_share")), None):
            author = await self._directory.account(shared["author_id"], team) if "author_id" in shared else None
            text, _ = await self._decode_markup(_forwarded(message), team)
            return text, RepliedTo(message_id=str(shared.get("ts", "")), author=author)
        if not (place.thread and (start := await self._directory.thread_start(place.chat, place.thread))):
            return "", None
        is_by_a_bot = "bot_id" in start
        text, _ = await self._decode_markup(_bot_text(start) if is_by_a_bot else start.get("text", ""), team)
        return text, RepliedTo(
            message_id=place.thread,
            author=_bot_account(start, team) if is_by_a_bot else await self._directory.account(start["user"], team),
            by="kith" if self._is_mine(start) else "bot" if is_by_a_bot else "person",
            at=_time_of(place.thread),
            attachments=_readable_files(start),
        )

    async def _bot_message(
        self, event: SlackPayload, message: SlackPayload, place: Place, at: datetime
    ) -> BotMessage | None:
        number, previous = message["ts"], event.get("previous_message")
        text, _ = await self._decode_markup(_bot_text(message), place.workspace)
        text = with_file_names(text, _readable_files(message))
        if place.private or not text or (previous and _bot_text(previous) == _bot_text(message)):
            return None
        id, sender = f"edit:{number}:{event['ts']}" if previous else number, _bot_account(message, place.workspace)
        return BotMessage(id=id, place=place, at=at, sender=sender, message_id=number, text=text, edited=bool(previous))

    async def _reaction(self, event: SlackPayload, team: str | None) -> Reaction | None:
        item, emoji = event["item"], (f":{event['reaction']}:",)
        if item["type"] != "message" or event["user"] == self._me:
            return None
        sender, is_added = await self._directory.account(event["user"], team), event["type"] == "reaction_added"
        if self._directory.is_bot(sender.id):
            return None
        return Reaction(
            id=f"reaction:{sender.id}:{event['event_ts']}",
            place=await self._place(item["channel"], team, {}),
            at=_time_of(event["event_ts"]),
            sender=sender,
            message_id=item["ts"],
            added=emoji if is_added else (),
            removed=() if is_added else emoji,
        )

    def _is_mine(self, message: SlackPayload) -> bool:
        return message.get("user") == self._me or message.get("bot_id", "") == self._my_bot

    async def _command(self, body: SlackPayload) -> Command:
        team, channel, user = body.get("team_id"), body["channel_id"], body["user_id"]
        if channel.startswith("D"):  # it can be typed in a private chat with anyone, where Kith cannot answer
            channel = await self._directory.private_chat(user) or channel
        text, mentions = await self._decode_markup(body.get("text", ""), team)
        name, arguments = first_word(text)
        number = body.get("trigger_id") or datetime.now(UTC).isoformat()
        return Command(
            id=f"command:{number}",
            place=await self._place(channel, team, {}),
            at=datetime.now(UTC),
            sender=await self._directory.account(user, team),
            message_id=number,
            name=name,
            arguments=arguments,
            concealed=True,
            reply_url=body.get("response_url"),
            mentions=mentions,
        )

    async def _press(self, body: SlackPayload) -> Press | None:
        action, container, user = body["actions"][0], body.get("container", {}), body["user"]
        channel = (body.get("channel") or {}).get("id") or container.get("channel_id")
        if not channel or "value" not in action:
            return None
        team = (body.get("team") or {}).get("id")
        message = body.get("message") or {"ts": container["message_ts"], "thread_ts": container.get("thread_ts")}
        return Press(
            id=f"press:{user['id']}:{action.get('action_ts') or body.get('trigger_id')}",
            place=await self._place(channel, team, message),
            at=datetime.now(UTC),
            sender=await self._directory.account(user["id"], user.get("team_id") or team),
            message_id=message["ts"],
            data=action["value"],
            reply_url=body.get("response_url") if container.get("is_ephemeral") else None,
        )

    async def _place(self, channel: str, team: str | None, message: SlackPayload, kind: str | None = None) -> Place:
        private = kind == "im" if kind else channel.startswith("D")
        thread = message.get("thread_ts")
        return Place(
            platform=PLATFORM,
            chat=channel,
            private=private,
            thread=None if thread == message.get("ts") else thread,
            workspace=team,
            title="" if private else await self._directory.title(channel),
        )

    async def _decode_markup(self, typed: str, team: str | None) -> tuple[str, tuple[Account, ...]]:
        text = without_own_mention(typed, self._own_name)
        users = list(dict.fromkeys(re.findall(r"<@(\w+)", text)))[:_MOST_MENTIONS]
        mentions = await asyncio.gather(*(self._directory.account(user, team) for user in users))
        names = {f"@{account.id}": account.name for account in mentions}
        text = _BRACKETED.sub(lambda found: _unbracketed(found[1], names.get(found[1]) or found[2]), text)
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), tuple(mentions)


def _bot_account(message: SlackPayload, team: str | None) -> Account:
    name = message.get("username") or message.get("bot_profile", {}).get("name") or ""
    return Account(platform=PLATFORM, id=message.get("user") or message["bot_id"], name=name, workspace=team)


def _bot_text(message: SlackPayload) -> str:
    """A bot's `text` may be only a short form of its blocks and attachments, or be missing."""

    def texts(holder: SlackPayload) -> Iterator[str]:
        for name in ("pretext", "title", "text", "value", "fields", "elements", "blocks", "attachments"):
            value = holder.get(name)
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, str):
                    yield part
                elif isinstance(part, dict) and part.get("type") not in _SKIPPED_BLOCKS:
                    yield from texts(part)

    return "\n".join(dict.fromkeys(filter(None, texts(message))))


def _readable_files(message: SlackPayload) -> tuple[Attachment, ...]:
    return tuple(_attachment(file) for file in message.get("files", ()) if _unreadable(file) is None)


def _time_of(stamp: str) -> datetime:
    return datetime.fromtimestamp(float(stamp), UTC)


def _forwarded(message: SlackPayload) -> str:
    return "\n".join(each.get("text", "") for each in message.get("attachments", ()) if each.get("is_share"))


def _table_rows(message: SlackPayload) -> Iterator[str]:
    """A pasted table is only in the blocks, and not in the text."""

    def text_in(element: SlackPayload) -> str:
        return element.get("text") or element.get("url") or "".join(map(text_in, element.get("elements", ())))

    for holder in (message, *message.get("attachments", ())):
        for block in holder.get("blocks", ()):
            yield from (" | ".join(text_in(cell or {}) for cell in row) for row in block.get("rows", ()))


def _unreadable(file: SlackPayload) -> Unreadable | None:
    if not (file.get("url_private") or file.get("url_private_download")):
        return "file"
    is_clip = file.get("subtype") in _CLIPS
    return "video" if file.get("mimetype", "").startswith("video/") and not is_clip else None


def _unbracketed(target: str, label: str | None) -> str:
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    # Slack makes a link of whatever looks like an address, with the typed text as its label.
    return target if not label else label if target.endswith(label) else f"{label} ({target})"


def _attachment(file: SlackPayload) -> Attachment:
    media_type = file.get("mimetype")
    voice = file.get("subtype") in _CLIPS or (media_type or "").startswith("audio/")
    return Attachment(
        reference=file.get("url_private_download") or file["url_private"],
        name=file.get("name") or "file",
        kind="voice" if voice else kind_of(media_type),
        media_type=media_type,
        size=file.get("size"),
        seconds=file["duration_ms"] / 1000 if file.get("duration_ms") else None,
    )
