"""The words that the wiki's pages are written with."""

from collections.abc import Callable

from bot.core import UserContext
from bot.core.services.people.language import room_language
from bot.infra.i18n import Translator
from memory.memory import Memory


async def wiki_wording(memory: Memory, user: UserContext) -> Callable[[str], str]:
    """Returns a look-up of the headings. A room's are in its own language, whoever spoke last."""
    t = Translator(await room_language(memory, user, user.room)) if user.room else user.t
    return lambda key: t(f"wiki.{key}")
