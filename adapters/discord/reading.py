"""Turn Discord's payloads into Kith's events. The gateway and channel history give messages in the same form."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from discord.http import Route
from discord.utils import snowflake_time

from adapters.common.inbound import (
    FORWARDS,
    as_forwarded,
    as_poll,
    first_word,
    kind_of,
    parse_command,
    with_file_names,
    without_own_mention,
)
from adapters.events import (
    Account,
    Attachment,
    BotMessage,
    Command,
    Edit,
    Incoming,
    Message,
    Place,
    Press,
    Reaction,
    ReactionsCleared,
    RepliedTo,
    Unreadable,
)

DiscordPayload = dict[str, Any]

PLATFORM = "discord"
PRIVATE_THREAD = 12
COMMAND, COMPONENT = 2, 3  # These are kinds of interaction.
_GROUP_CHAT = 3
PUBLIC_THREADS = (10, 11)
FORUMS = (15, 16)  # These channels hold posts, which are threads, and have no messages of their own.
_WRITTEN_BY_PEOPLE = (0, 19)  # These types are plain messages and replies. The others are notices.
_WRITTEN_BY_BOTS = (*_WRITTEN_BY_PEOPLE, 20, 23)  # The further types are answers to commands.
_ATTACHMENT_OPTION = 11


def place_of(channel: DiscordPayload, guild: str | None) -> Place:
    """A channel of unknown type is a room of its own, which is the narrowest audience it could have."""
    public_thread = channel.get("type") in PUBLIC_THREADS and channel.get("parent_id")
    return Place(
        platform=PLATFORM,
        chat=str(channel["parent_id" if public_thread else "id"]),
        private=guild is None and channel.get("type") != _GROUP_CHAT,
        thread=str(channel["id"]) if public_thread else None,
        workspace=guild,
        title="" if public_thread else channel.get("name") or "",
    )


def read_message(
    message: DiscordPayload, place: Place, me: str, my_role: str | None, *, edited: bool = False
) -> Incoming | None:
    author, typed = message.get("author"), message.get("content") or ""
    if author and _is_by_a_bot(message):
        return None if place.private or str(author["id"]) == me else _bot_message(message, place, edited=edited)
    if not author or message.get("type", 0) not in _WRITTEN_BY_PEOPLE:
        return None
    number, sender = str(message["id"]), account_of(author, message.get("member"))
    mentions = _people(message.get("mentions", ()))
    # Typing "@Kith" offers both the bot and the role that Discord made for it.
    own_name = f"<@!?{me}>" + (f"|<@&{my_role}>" if my_role else "")
    text = _decode_markup(without_own_mention(typed, own_name), mentions)
    if edited:
        # A link preview that arrives late is an update too, but has no time of editing.
        at = message.get("edited_timestamp")
        return (
            Edit(id=f"edit:{number}:{at}", place=place, at=at, sender=sender, message_id=number, text=text)
            if at
            else None
        )
    attachments = tuple(map(_attachment, message.get("attachments", ())))
    text = "\n".join(filter(None, [text, *_poll_and_sticker_lines(message)]))
    forwards = [snapshot["message"] for snapshot in message.get("message_snapshots", ())]
    for forward in forwards:  # a forward has no content of its own
        typed, attachments = "", tuple(map(_attachment, forward.get("attachments", ())))
        lines = [
            _decode_markup(forward.get("content") or "", ()),
            *_poll_and_sticker_lines(forward),
            *_embedded(forward),
        ]
        text = as_forwarded("\n".join(filter(None, lines)))
    # Without the content intent, other people's talk comes empty. None of that is addressed to Kith.
    is_empty = not (typed or text or attachments)
    unread: tuple[Unreadable, ...] = ("game",) if message.get("activity") else ("other",) if is_empty else ()
    if any((file.media_type or "").startswith("video") for file in attachments):
        attachments = tuple(file for file in attachments if not (file.media_type or "").startswith("video"))
        unread += ("video",)
    if is_empty and not (place.private or message.get("referenced_message")):
        return None
    replied = message.get("referenced_message") or {}
    return parse_command(
        Message(
            id=number,
            place=place,
            at=message.get("timestamp") or snowflake_time(int(number)),
            sender=sender,
            message_id=number,
            text=text,
            addressed=place.private
            or bool(re.search(own_name, typed))
            or str(replied.get("author", {}).get("id")) == me,
            quoted=_whole_text(replied) or None,
            reply_to=_replied_to(replied, me) if "author" in replied else None,
            mentions=mentions,
            attachments=attachments,
            unread=unread,
            group=FORWARDS if forwards else None,
        )
    )


def read_interaction(interaction: DiscordPayload, place: Place) -> Incoming | None:
    member, data, now = interaction.get("member"), interaction.get("data", {}), datetime.now(UTC)
    sender = account_of(member["user"] if member else interaction["user"], member, interaction.get("locale"))
    number = str(interaction["id"])
    reply_url = (
        None if place.private else f"{Route.BASE}/webhooks/{interaction['application_id']}/{interaction['token']}"
    )
    if interaction["type"] == COMPONENT:
        pressed = str(interaction["message"]["id"])
        return Press(
            id=number,
            place=place,
            at=now,
            sender=sender,
            message_id=pressed,
            data=data["custom_id"],
            reply_url=reply_url,
        )
    if interaction["type"] != COMMAND:
        return None
    resolved = data.get("resolved", {})
    mentions = _people(resolved.get("users", {}).values())
    values = (
        str(option.get("value", "")) for option in data.get("options", ()) if option.get("type") != _ATTACHMENT_OPTION
    )
    name, arguments = data["name"].lower(), _decode_markup(" ".join(values), mentions)
    if name == "kith":
        name, arguments = first_word(arguments)
    return Command(
        id=number,
        place=place,
        at=now,
        sender=sender,
        message_id=number,
        name=name,
        arguments=arguments.strip(),
        concealed=True,
        reply_url=reply_url,
        mentions=mentions,
        attachments=tuple(map(_attachment, resolved.get("attachments", {}).values())),
    )


def read_reaction(name: str, data: DiscordPayload, place: Place, me: str) -> Reaction | ReactionsCleared | None:
    # These events have no id of their own, and Discord does not repeat them.
    id, now, number = f"reaction:{uuid4()}", datetime.now(UTC), str(data["message_id"])
    emoji = (f":{used['name']}:" if used.get("id") else used["name"]) if (used := data.get("emoji")) else None
    if "user_id" not in data or emoji is None:
        return ReactionsCleared(id=id, place=place, at=now, message_id=number, emoji=emoji)
    member = data.get("member") or {"user": {"id": data["user_id"]}}  # Only an addition in a server has a member.
    if str(data["user_id"]) == me or member["user"].get("bot"):
        return None
    change = {"added" if name == "MESSAGE_REACTION_ADD" else "removed": (emoji,)}
    reaction = Reaction(id=id, place=place, at=now, sender=account_of(member["user"], member), message_id=number)
    return reaction.model_copy(update=change)


def _is_by_a_bot(message: DiscordPayload) -> bool:
    return bool(message["author"].get("bot") or message.get("webhook_id"))


def _bot_message(message: DiscordPayload, place: Place, *, edited: bool) -> BotMessage | None:
    number, edited_at = str(message["id"]), message.get("edited_timestamp")
    text = with_file_names(_whole_text(message), map(_attachment, message.get("attachments", ())))
    if not text or message.get("type", 0) not in _WRITTEN_BY_BOTS or (edited and not edited_at):
        return None
    return BotMessage(
        id=f"edit:{number}:{edited_at}" if edited else number,
        place=place,
        at=message.get("timestamp") or snowflake_time(int(number)),
        sender=account_of(message["author"]),
        message_id=number,
        text=text,
        edited=edited,
    )


def _replied_to(message: DiscordPayload, me: str) -> RepliedTo:
    return RepliedTo(
        message_id=str(message["id"]),
        author=account_of(message["author"]),
        by="kith" if str(message["author"]["id"]) == me else "bot" if _is_by_a_bot(message) else "person",
        at=message.get("timestamp"),
        attachments=tuple(map(_attachment, message.get("attachments", ()))),
    )


def _whole_text(message: DiscordPayload) -> str:
    typed = _decode_markup(message.get("content") or "", _people(message.get("mentions", ())))
    return "\n".join(filter(None, [typed, *_poll_and_sticker_lines(message), *_embedded(message), *_laid_out(message)]))


def _laid_out(holder: DiscordPayload) -> Iterator[str]:
    """Yields the text of the components, which a bot can send in place of content."""
    for component in holder.get("components") or ():
        yield component.get("content") or ""
        yield from _laid_out(component)


def _poll_and_sticker_lines(message: DiscordPayload) -> Iterator[str]:
    if poll := message.get("poll"):
        options = (answer["poll_media"].get("text") or "" for answer in poll["answers"])
        yield as_poll(poll["question"].get("text") or "", options)
    for sticker in message.get("sticker_items") or message.get("stickers") or ():
        yield f"[Sticker] {sticker['name']}"


def _embedded(message: DiscordPayload) -> Iterator[str]:
    """Yields the text of the embeds, which may be all that a bot's message says. A person's only preview links."""
    for embed in message.get("embeds") or ():
        yield from filter(None, map(embed.get, ("title", "description", "url")))
        yield from (f"{each['name']}: {each['value']}" for each in embed.get("fields") or ())


def account_of(user: DiscordPayload, member: DiscordPayload | None = None, language: str | None = None) -> Account:
    name = user.get("global_name") or (member or {}).get("nick") or user.get("username", "")
    return Account(platform=PLATFORM, id=str(user["id"]), name=name, handle=user.get("username"), language=language)


def _people(users: Iterable[DiscordPayload]) -> tuple[Account, ...]:
    return tuple(account_of(user, user.get("member")) for user in users if not user.get("bot"))


def _decode_markup(text: str, mentions: Iterable[Account]) -> str:
    names = {account.id: f"@{account.name}" for account in mentions}
    text = re.sub(r"<@!?(\d+)>", lambda found: names.get(found[1], found[0]), text)
    return re.sub(r"<a?(:\w+:)\d+>", r"\1", text)


def _attachment(file: DiscordPayload) -> Attachment:
    media_type = (file.get("content_type") or "").partition(";")[0] or None
    return Attachment(
        reference=file["url"],
        name=file["filename"],
        kind="voice"
        if file.get("duration_secs") and not (media_type or "").startswith("video")
        else kind_of(media_type),
        media_type=media_type,
        size=file.get("size"),
        seconds=file.get("duration_secs"),
    )
