"""The messages that a script's later lines can reply or react to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from adapters.common.markdown import plain
from adapters.events import Message, Place, RepliedTo
from bot.entrypoints.replay.channel import Sent, place
from bot.entrypoints.replay.script import BadLine


class EarlierMessage(NamedTuple):
    original: RepliedTo
    text: str


class EarlierMessages:
    def __init__(self) -> None:
        self._by_id: dict[tuple[str, str], EarlierMessage] = {}  # The key is a chat and a message's id in the script.

    def add(self, message: Message, by: Literal["person", "bot"]) -> None:
        original = RepliedTo(
            message_id=message.message_id, author=message.sender, by=by, at=message.at, attachments=message.attachments
        )
        self._by_id[message.place.key, message.message_id] = EarlierMessage(original, message.text)

    def add_answer(self, line: str, sent: Sequence[Sent], at: datetime) -> None:
        """A script cannot know Kith's own ids, so the last message that a line brings in a chat is `kith:LINE`."""
        for each in sent:
            original = RepliedTo(message_id=each.message.replaces or each.message.key, by="kith", at=at)
            chat = place(each.user, each.room).key
            self._by_id[chat, f"kith:{line}"] = EarlierMessage(original, plain(each.message.text))

    def edit(self, where: Place, id: str, text: str) -> None:
        if earlier := self._by_id.get((where.key, id)):
            self._by_id[where.key, id] = earlier._replace(text=text)

    def find(self, where: Place, id: str) -> EarlierMessage:
        if (earlier := self._by_id.get((where.key, id))) is None:
            raise BadLine(f"no earlier message in {where.title or 'this private chat'} has the id {id!r}")
        return earlier
