"""Turn a Telegram update into Kith's event."""

import re
from datetime import UTC, datetime, timedelta

import telegram

from adapters.common.inbound import FORWARDS, as_forwarded, parse_command, without_own_mention
from adapters.events import Account, Edit, Incoming, Message, Place, Press, RoomMoved
from adapters.telegram.content import content_of

PLATFORM = "telegram"
UPDATES = ("message", "edited_message", "callback_query")


def read(update: telegram.Update, me: telegram.User) -> Incoming | None:
    if query := update.callback_query:
        if query.message is None or query.data is None:
            return None
        return Press(
            id=f"press:{query.id}",
            place=_place(query.message),
            at=datetime.now(UTC),
            sender=_account(query.from_user),
            message_id=str(query.message.message_id),
            data=query.data,
        )
    message = update.message or update.edited_message
    if message is None:
        return None
    place, number = _place(message), str(message.message_id)
    if message.migrate_to_chat_id:
        to = place.model_copy(update={"chat": str(message.migrate_to_chat_id)})
        return RoomMoved(id=f"moved:{to.chat}", place=place, at=message.date, to=to)
    # Anonymous admins and channels all write under a few placeholder ids, and are no one person.
    if message.from_user is None or message.from_user.is_bot or message.sender_chat:
        return None
    sender, content = _account(message.from_user), content_of(message.to_dict())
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
            mentions=tuple(_account(user) for user in mentioned if not user.is_bot),
            attachments=tuple(content.attachments),
            unread=tuple(dict.fromkeys(content.unread)),
            group=FORWARDS if message.forward_origin else message.media_group_id,
        )
    )


def seconds(duration: float | timedelta) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def _account(user: telegram.User) -> Account:
    return Account(
        platform=PLATFORM, id=str(user.id), name=user.full_name, handle=user.username, language=user.language_code
    )


def _place(message: telegram.MaybeInaccessibleMessage) -> Place:
    in_topic = isinstance(message, telegram.Message) and message.is_topic_message and message.message_thread_id
    return Place(
        platform=PLATFORM,
        chat=str(message.chat.id),
        private=message.chat.type == "private",
        thread=str(in_topic) if in_topic else None,
        title=message.chat.title or "",
    )
