"""What a Telegram message holds. It is read as Telegram wrote it, since the SDK knows only some kinds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from adapters.common.inbound import as_poll, kind_of
from adapters.events import Attachment, Unreadable

TelegramPayload = dict[str, Any]

UNREADABLE: dict[str, Unreadable] = {
    "video": "video",
    "animation": "video",
    "story": "story",
    "game": "game",
    "invoice": "payment",
    "paid_media": "payment",
    "giveaway": "giveaway",
    "giveaway_winners": "giveaway",
    "passport_data": "other",
    "web_app_data": "other",
}
_NOTICES = """
    new_chat_members left_chat_member chat_owner_left chat_owner_changed new_chat_title new_chat_photo delete_chat_photo
    group_chat_created supergroup_chat_created channel_chat_created message_auto_delete_timer_changed migrate_to_chat_id
    migrate_from_chat_id pinned_message successful_payment refunded_payment users_shared chat_shared gift unique_gift
    gift_upgrade_sent connected_website write_access_allowed proximity_alert_triggered boost_added chat_background_set
    checklist_tasks_done checklist_tasks_added direct_message_price_changed forum_topic_created forum_topic_edited
    forum_topic_closed forum_topic_reopened general_forum_topic_hidden general_forum_topic_unhidden giveaway_created
    giveaway_completed managed_bot_created paid_message_price_changed poll_option_added poll_option_deleted
    suggested_post_approved suggested_post_approval_failed suggested_post_declined suggested_post_paid
    suggested_post_refunded video_chat_scheduled video_chat_started video_chat_ended video_chat_participants_invited
"""
NOTICES = frozenset(_NOTICES.split())
"""A message with one of these fields is a notice from Telegram itself, which no person wrote."""
# Telegram also sends each of these in the other field, for its older clients.
_REPEATED_AS = {"animation": "document", "venue": "location", "live_photo": "photo"}


@dataclass
class MessageContent:
    lines: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    unread: list[Unreadable] = field(default_factory=list)
    mentioned: list[TelegramPayload] = field(default_factory=list)  # These users are mentioned without a handle.

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.lines))

    def add(self, holder: TelegramPayload) -> None:
        """Adds the media of a message, or of one block of a rich message."""
        repeats = {repeat for name, repeat in _REPEATED_AS.items() if holder.get(name)}
        for name, value in holder.items():
            if name in repeats or not value:
                continue
            if name in WORDED:
                self.lines.append(WORDED[name](value))
            elif name in FILES:
                self.attachments.append(FILES[name](value))
            elif name in UNREADABLE:
                self.unread.append(UNREADABLE[name])

    def add_blocks(self, blocks: Iterable[TelegramPayload], indent: str = "") -> None:
        for block in blocks:
            self.add(block)
            for name in ("summary", "text", "expression"):
                self._add_line(indent, block.get(name))
            for item in block.get("items", ()):
                start, box = len(self.lines), _box(item.get("is_checked")) if item.get("has_checkbox") else ""
                self.add_blocks(item["blocks"], f"{indent}  ")
                first = "".join(self.lines[start : start + 1]).lstrip()
                self.lines[start : start + 1] = [f"{indent}{item.get('label') or '-'} {box}{first}"]
            for row in block.get("cells", ()):
                self._add_line(indent, " | ".join(self._inline(cell.get("text")) for cell in row))
            self.add_blocks(block.get("blocks", ()), indent)
            for name in ("caption", "credit"):
                self._add_line(indent, block.get(name))

    def _add_line(self, indent: str, text: Any) -> None:
        if line := self._inline(text):
            self.lines.append(indent + line)

    def _inline(self, text: Any) -> str:
        if isinstance(text, list):
            return "".join(map(self._inline, text))
        if not isinstance(text, dict):
            return text or ""
        self.mentioned += [text["user"]] if "user" in text else []
        shown = self._inline(text.get("text") or text.get("alternative_text") or text.get("expression"))
        more = self._inline(text.get("url") or text.get("credit"))
        return f"{shown} ({more})" if more and more != shown else shown


def content_of(message: TelegramPayload) -> MessageContent:
    entities = [*message.get("entities", ()), *message.get("caption_entities", ())]
    typed = _with_addresses(message.get("text") or message.get("caption") or "", entities)
    content = MessageContent([typed], mentioned=[entity["user"] for entity in entities if "user" in entity])
    content.add_blocks(message.get("rich_message", {}).get("blocks", ()))
    content.add(message)
    if not (content.text or content.attachments or content.unread or any(map(message.get, NOTICES))):
        is_notice = any(message.get(name) == {} for name in NOTICES)  # some notices have no fields
        content.unread += [] if is_notice else ["other"]
    return content


def _with_addresses(text: str, entities: list[TelegramPayload]) -> str:
    """Adds each link's address to the text. Telegram sends it separately, with a position in UTF-16."""
    units = text.encode("utf-16-le", "surrogatepass")
    links = sorted((2 * (each["offset"] + each["length"]), each["url"]) for each in entities if "url" in each)
    for end, address in reversed(links):
        units = units[:end] + f" ({address})".encode("utf-16-le", "surrogatepass") + units[end:]
    return units.decode("utf-16-le", "replace")


def _box(ticked: object) -> str:
    return "[x] " if ticked else "[ ] "


def _location(at: TelegramPayload, *names: str) -> str:
    return f"[Location] {', '.join([*names, str(at['latitude']), str(at['longitude'])])}"


def _contact(card: TelegramPayload) -> str:
    return f"[Contact] {' '.join(filter(None, [card['first_name'], card.get('last_name')]))}, {card['phone_number']}"


def _poll(poll: TelegramPayload) -> str:
    question = "\n".join(filter(None, [poll["question"], poll.get("description")]))
    return as_poll(question, (option["text"] for option in poll["options"]))


def _checklist(checklist: TelegramPayload) -> str:
    tasks = (f"- {_box(task.get('completion_date'))}{task['text']}" for task in checklist["tasks"])
    return "\n".join([f"[Checklist] {checklist['title']}", *tasks])


def _file(file: TelegramPayload, name: str, **known: Any) -> Attachment:
    told = {"media_type": file.get("mime_type"), "size": file.get("file_size"), "seconds": file.get("duration")}
    return Attachment(reference=file["file_id"], name=file.get("file_name") or name, **told | known)


def _photo(sizes: list[TelegramPayload]) -> Attachment:
    return _file(max(sizes, key=lambda size: size["width"]), "photo.jpg", kind="image", media_type="image/jpeg")


def _voice(voice: TelegramPayload) -> Attachment:
    return _file(voice, "voice.ogg", kind="voice")


WORDED: dict[str, Callable[[Any], str]] = {
    "location": _location,
    "venue": lambda venue: _location(venue["location"], venue["title"], venue["address"]),
    "contact": _contact,
    "poll": _poll,
    "checklist": _checklist,
    "sticker": lambda sticker: f"[Sticker] {sticker.get('emoji', '')}".strip(),
    "dice": lambda dice: f"{dice['emoji']} {dice['value']}",
}
FILES: dict[str, Callable[[Any], Attachment]] = {
    "photo": _photo,
    "live_photo": lambda live: _photo(live["photo"]) if live.get("photo") else _file(live, "photo.mp4"),
    "voice": _voice,
    "voice_note": _voice,
    "audio": _voice,
    "video_note": lambda note: _file(note, "note.mp4", kind="voice", media_type="video/mp4"),
    "document": lambda file: _file(file, "file", kind=kind_of(file.get("mime_type"))),
}
