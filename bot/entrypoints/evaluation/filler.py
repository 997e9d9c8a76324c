"""Small talk that pushes a case's first lines out of the window. It can be searched, but costs no model call."""

import random
import tomllib
from collections.abc import Sequence
from datetime import datetime, timedelta
from importlib.resources import files
from itertools import cycle

from bot.app import Kith
from bot.core import PersonRepository
from bot.entrypoints.replay.channel import account, place
from bot.entrypoints.replay.script import ScriptLine
from memory import LogMessage, Scope

BETWEEN_MESSAGES = timedelta(seconds=20)


async def log_filler(kith: Kith, lines: Sequence[ScriptLine], count: int, language: str, start: datetime) -> None:
    """Logs `count` messages, as talk that has been read, from the people of these lines in their chat."""
    if not count:
        return
    users, room = list(dict.fromkeys(line.user or "" for line in lines)), lines[0].room
    chat, texts = place(users[0], room), cycle(_small_talk(language))
    for turn, user in enumerate(users):
        speaker = account(user)
        scope = Scope((await kith.get(PersonRepository).admit(speaker)).id, chat.key if room else None)
        messages = [
            LogMessage(
                conversation=chat.conversation,
                message_id=f"filler{number}",
                text=next(texts),
                speaker=speaker.name,
                at=start + (number + 1) * BETWEEN_MESSAGES,
                addressed=not room,
                imported=True,  # Imported talk is not summarised.
            )
            for number in range(turn, count, len(users))
        ]
        ids = [entry.id for entry in await kith.memory.log.observe(scope, *messages)]
        await kith.memory.log.set_unread(scope, ids, unread=False)
    await kith.memory.index_pending(scope)


def _small_talk(language: str) -> list[str]:
    languages = tomllib.loads(files(__package__).joinpath("filler.toml").read_text(encoding="utf-8"))
    parts = languages.get(language, languages["en"])
    texts = [remark.format(topic) for remark in parts["remarks"] for topic in parts["topics"]]
    return random.Random(0).sample(texts, len(texts))
