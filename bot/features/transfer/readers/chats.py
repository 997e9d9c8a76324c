"""Conversations: the exports of ChatGPT, Claude and Telegram Desktop."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, tzinfo

from bot.features.transfer.readers.records import (
    ImportedMessage,
    ImportItem,
    JsonRecord,
    Speaker,
    guarded,
    moment,
    text_of,
)
from bot.features.transfer.readers.source import ImportSource
from bot.infra.owned import fingerprint

_CHATGPT, _CLAUDE = Speaker("", "ChatGPT"), Speaker("", "Claude")
_CHATS = ("", "chats.list.item.", "left_chats.list.item.")


def chatgpt(conversation: JsonRecord, position: str) -> Iterator[ImportItem]:
    """Reads only the branch that was left on the screen, since an edit replaces the earlier question."""
    nodes, begun = conversation["mapping"], moment(conversation.get("create_time"))
    id = conversation.get("conversation_id") or conversation.get("id") or fingerprint(conversation.get("title"), begun)
    branch: dict[str, None] = {}
    node = conversation.get("current_node", "")
    while node in nodes and node not in branch:
        branch[node] = None
        node = nodes[node].get("parent", "") if isinstance(nodes[node], dict) else ""
    for number, node in enumerate(reversed(branch) if len(branch) > 1 else nodes.keys(), 1):
        yield from guarded(f"{position}, message {number}", _chatgpt_message, f"chatgpt:{id}", node, nodes[node], begun)


def _chatgpt_message(conversation: str, id: str, node: JsonRecord, begun: datetime | None) -> Iterator[ImportItem]:
    message = node.get("message")
    if not message or (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return
    role, content = message["author"]["role"], message["content"]
    is_text = content.get("content_type", "text") in ("text", "multimodal_text")
    if is_text and role in ("user", "assistant") and message.get("recipient") in (None, "all"):
        text = _joined(content["parts"], "\n")
        at = moment(message.get("create_time")) or begun
        yield ImportedMessage(conversation, id, text, at, None if role == "user" else _CHATGPT, relayed=role != "user")


def claude(conversation: JsonRecord, position: str) -> Iterator[ImportItem]:
    begun = moment(conversation.get("created_at"))
    id = f"claude:{conversation.get('uuid') or fingerprint(conversation.get('name'), begun)}"
    abandoned = _edited_away(conversation)
    for number, message in enumerate(conversation["chat_messages"], 1):
        if not (isinstance(message, dict) and message.get("uuid") in abandoned):
            yield from guarded(f"{position}, message {number}", _claude_message, id, str(number), message, begun)


def _edited_away(conversation: JsonRecord) -> set[str]:
    """Finds the messages that are off the current branch, which is the one on the screen or else the latest."""
    messages = [each for each in conversation["chat_messages"] if isinstance(each, dict)]
    parents = {each["uuid"]: each["parent_message_uuid"] for each in messages if "parent_message_uuid" in each}
    if not parents.keys() & set(parents.values()):  # Older exports record no branches.
        return set()
    leaves = [each for each in reversed(messages) if each.get("uuid") in parents.keys() - set(parents.values())]
    latest = max(leaves, key=lambda each: str(each.get("created_at")), default={}).get("uuid")
    node = conversation.get("current_leaf_message_uuid")
    node = node if node in parents else latest
    while node in parents:
        node = parents.pop(node)
    return set(parents)


def _claude_message(
    conversation: str, number: str, message: JsonRecord, begun: datetime | None
) -> Iterator[ImportItem]:
    blocks = [block for block in message.get("content") or () if block.get("type") == "text"]
    text = _joined(blocks or message.get("text"), "\n")  # `text` also holds the model's thinking.
    is_own = message["sender"] in ("human", "user")
    at = moment(message.get("created_at")) or begun
    yield ImportedMessage(
        conversation, str(message.get("uuid") or number), text, at, None if is_own else _CLAUDE, relayed=not is_own
    )


def telegram(source: ImportSource, zone: tzinfo) -> Iterator[ImportItem]:
    """Reads one chat or a whole account. A chat can be most of the file, so it is read a message at a time."""
    chat, name, numbers = "", "", Counter[str]()
    for path, value in source.values({chats + field for chats in _CHATS for field in ("id", "name", "messages.item")}):
        if path.endswith("id"):
            chat = str(value)
        elif path.endswith("name"):
            name = str(value or "")
        else:
            numbers[chat] += 1
            position = f"chat {chat}, message {numbers[chat]}"
            yield from guarded(position, _telegram_message, f"telegram:{chat}", name, value, zone)


def _telegram_message(conversation: str, chat: str, message: JsonRecord, zone: tzinfo) -> Iterator[ImportItem]:
    if message.get("type") == "service":
        return
    text = _joined(message["text"] if "text" in message else message["text_entities"], "")
    at = moment(message.get("date_unixtime") or message["date"], zone)
    relayed = "forwarded_from" in message
    name = text_of(message.get("forwarded_from" if relayed else "from") or "?")
    speaker = Speaker(text_of(str(message.get("from_id") or name)).removeprefix("user"), name)
    # Ids start again in each chat, and a program that reorders keys can put a chat's id after its messages.
    yield ImportedMessage(
        conversation, f"{message['id']}@{at.timestamp() if at else 0:.0f}", text, at, speaker, relayed, chat
    )


def _joined(parts: object, between: str) -> str:
    """Takes a text, or a list of texts and of objects that may hold one."""
    if not isinstance(parts, list):
        return text_of(parts or "")
    return text_of(between.join(part if isinstance(part, str) else part.get("text") or "" for part in parts if part))
