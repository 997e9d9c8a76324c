"""What Telegram must allow Kith in a group, with each switch as Telegram's apps name it."""

import telegram
from telegram.error import BadRequest, ChatMigrated, Forbidden

from adapters.channel import Membership, MissingRight
from adapters.telegram.reading import membership_of

_NOT_IN_GROUP = MissingRight("Kith is not in the group.", "Add the bot to it again, if it still exists.")
_NO_ADMIN = MissingRight(
    "Kith is no admin, so Telegram may not tell it who is in the group, and tells it of no reactions.",
    "Add the bot under Edit → Administrators. It needs none of an admin's rights.",
)
_PRIVACY_MODE = MissingRight(
    "The bot is in privacy mode, so it hears only commands and replies.",
    "Make it an admin, or send /setprivacy to @BotFather, choose Disable, and remove the bot and add it again.",
)
_SENDING = {
    "can_send_messages": ("Send Text Messages", "answer or remind"),
    "can_send_documents": ("Send Media → Files", "send a file"),
}


async def missing_rights(bot: telegram.Bot, chat: int | str) -> list[MissingRight]:
    try:
        kith = await bot.get_chat_member(chat, bot.id)
    except ChatMigrated as moved:
        return await missing_rights(bot, moved.new_chat_id)
    except Forbidden:
        return [_NOT_IN_GROUP]
    except BadRequest as refusal:
        if "chat not found" not in refusal.message.lower():
            raise
        return [_NOT_IN_GROUP]
    if (standing := membership_of(kith)) is not Membership.MEMBER:  # An admin hears all, and may always write.
        return [_NOT_IN_GROUP] if standing is Membership.ABSENT else []
    everyones = (await bot.do_api_request("getChat", {"chat_id": chat})).get("permissions")
    return [
        _NO_ADMIN,
        *([] if bot.bot.can_read_all_group_messages else [_PRIVACY_MODE]),
        *(
            MissingRight(f"Kith may not {act}.", f"Make it an admin, or allow {switch} under Edit → Permissions.")
            for name, (switch, act) in _SENDING.items()
            if not getattr(kith, name, True) or (everyones is not None and not everyones.get(name))
        ),
    ]
