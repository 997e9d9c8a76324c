"""Turn a Telegram update into Kith's event."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import telegram

from adapters.channel import Membership
from adapters.common.inbound import FORWARDS, as_forwarded, parse_command, with_file_names, without_own_mention
from adapters.events import (
    Account,
    BotMessage,
    Edit,
    Incoming,
    Message,
    Place,
    Press,
    Reaction,
    ReadersChanged,
    RepliedTo,
    RoomMoved,
)
from adapters.telegram.content import content_of

PLATFORM = "telegram"
UPDATES = ("message", "edited_message", "callback_query", "chat_member", "my_chat_member", "message_reaction")


def read(update: telegram.Update, me: telegram.User) -> Incoming | None:
    if query := update.callback_query:
        if query.message is None or query.data is None:
            return None
        return Press(
            id=f"press:{query.id}",
            place=_place(query.message),
            at=datetime.now(UTC),
            sender=account_of(query.from_user),
            message_id=str(query.message.message_id),
            data=query.data,
        )
    if change := update.chat_member or update.my_chat_member:
        return _member_changed(update.update_id, change)
    if update.message_reaction:
        return _reaction(update.update_id, update.message_reaction)
    message = update.message or update.edited_message
    if message is None:
        return None
    place, number = _place(message), str(message.message_id)
    if message.migrate_to_chat_id:
        to = place.model_copy(update={"chat": str(message.migrate_to_chat_id)})
        return RoomMoved(id=f"moved:{to.chat}", place=place, at=message.date, to=to)
    if message.new_chat_members or message.left_chat_member:  # These notices also reach a bot that is no admin.
        joined, left = _people(message.new_chat_members), _people(filter(None, [message.left_chat_member]))
        return ReadersChanged(
            id=f"readers:{number}", place=_room(message.chat), at=message.date, joined=joined, left=left
        )
    # Anonymous admins and channels all write under a few placeholder ids, and are no one person.
    if message.from_user is None or message.from_user.id == me.id or message.sender_chat:
        return None
    sender, content = account_of(message.from_user), content_of(message.to_dict())
    if message.from_user.is_bot:
        text, edited = with_file_names(content.text, content.attachments), bool(update.edited_message)
        id = f"edit:{update.update_id}" if edited else number
        said = BotMessage(
            id=id, place=place, at=message.date, sender=sender, message_id=number, text=text, edited=edited
        )
        return said if text and not place.private else None
    typed = content.text
    if (meant_for := re.match(r"/\w+@(\w+)", typed)) and meant_for[1].lower() != (me.username or "").lower():
        return None
    own_name = rf"(?i:(?<![\w/])@{re.escape(me.username or str(me.id))}\b)"
    text = without_own_mention(re.sub(r"^(/\w+)@\w+", r"\1", typed), own_name)
    if message.forward_origin:
        text = as_forwarded(text)
    if update.edited_message:
        at = message.edit_date or message.date
        edit = Edit(id=f"edit:{update.update_id}", place=place, at=at, sender=sender, message_id=number, text=text)
        return edit if typed and not message.location else None  # a live location is edited every few seconds
    if not (typed or content.attachments or content.unread):
        return None
    # In a topic, every message formally replies to the one that opened the topic.
    replied = message.reply_to_message
    replied = None if replied is None or replied.forum_topic_created else replied
    mentioned = [telegram.User.de_json(user) for user in content.mentioned]
    calls_kith = not message.forward_origin and (bool(re.search(own_name, typed)) or me in mentioned)
    author = [replied.from_user] if replied and replied.from_user else []
    return parse_command(
        Message(
            id=number,
            place=place,
            at=message.date,
            sender=sender,
            message_id=number,
            text=text,
            addressed=place.private or calls_kith or me in author,
            quoted=message.quote.text if message.quote else replied and (content_of(replied.to_dict()).text or None),
            reply_to=replied and _replied_to(replied, me),
            mentions=_people(mentioned),
            attachments=tuple(content.attachments),
            unread=tuple(dict.fromkeys(content.unread)),
            group=FORWARDS if message.forward_origin else message.media_group_id,
        )
    )


def seconds(duration: float | timedelta) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def account_of(user: telegram.User) -> Account:
    return Account(
        platform=PLATFORM, id=str(user.id), name=user.full_name, handle=user.username, language=user.language_code
    )


def membership_of(member: telegram.ChatMember) -> Membership:
    if member.status in ("creator", "administrator"):
        return Membership.ADMIN
    present = member.status == "member" or (isinstance(member, telegram.ChatMemberRestricted) and member.is_member)
    return Membership.MEMBER if present else Membership.ABSENT


def _replied_to(message: telegram.Message, me: telegram.User) -> RepliedTo:
    author = None if message.sender_chat else message.from_user
    return RepliedTo(
        message_id=str(message.message_id),
        author=author and account_of(author),
        by="kith" if author == me else "bot" if author and author.is_bot else "person",
        at=message.date,
        attachments=tuple(content_of(message.to_dict()).attachments),
    )


def _reaction(update: int, change: telegram.MessageReactionUpdated) -> Reaction | None:
    if change.user is None:  # An anonymous admin has reacted.
        return None
    before, now = ([_emoji(each) for each in listed] for listed in (change.old_reaction, change.new_reaction))
    return Reaction(
        id=f"reaction:{update}",
        place=_room(change.chat),
        at=change.date,
        sender=account_of(change.user),
        message_id=str(change.message_id),
        added=tuple(emoji for emoji in now if emoji not in before),
        removed=tuple(emoji for emoji in before if emoji not in now),
    )


def _emoji(reaction: telegram.ReactionType) -> str:
    return reaction.emoji if isinstance(reaction, telegram.ReactionTypeEmoji) else f":{reaction.type}:"


def _member_changed(update: int, change: telegram.ChatMemberUpdated) -> ReadersChanged | None:
    before, now = membership_of(change.old_chat_member), membership_of(change.new_chat_member)
    if change.chat.type == "private" or before is now:
        return None
    people = _people([change.new_chat_member.user])
    return ReadersChanged(
        id=f"member:{update}",
        place=_room(change.chat),
        at=change.date,
        joined=people if before is Membership.ABSENT else (),
        left=people if now is Membership.ABSENT else (),
    )


def _people(users: Iterable[telegram.User]) -> tuple[Account, ...]:
    return tuple(account_of(user) for user in users if not user.is_bot)


def _place(message: telegram.MaybeInaccessibleMessage) -> Place:
    in_topic = isinstance(message, telegram.Message) and message.is_topic_message and message.message_thread_id
    return _room(message.chat, str(in_topic) if in_topic else None)


def _room(chat: telegram.Chat, topic: str | None = None) -> Place:
    private = chat.type == "private"
    return Place(platform=PLATFORM, chat=str(chat.id), private=private, thread=topic, title=chat.title or "")
