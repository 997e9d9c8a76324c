"""Who can read a Telegram group. A bot gets no list, but the count shows when the people it knows are all of them."""

import asyncio
from collections.abc import Sequence

import telegram
from telegram.error import BadRequest, ChatMigrated, Forbidden

from adapters.channel import CLOSED_ROOM, Audience, Membership, Readers
from adapters.events import Account, Refused
from adapters.telegram.reading import account_of, membership_of

_MOST_LISTED = 100  # Each member costs one call, so a larger group is not listed.
_ASKED_AT_ONCE = 10
_MOST_WITH_NOTICES = 50  # A larger group may post no notice when someone leaves.
_NOT_FOUND = ("user not found", "member not found", "participant_id", "user_id_invalid")


async def readers_of(bot: telegram.Bot, chat: int | str, known: Sequence[Account]) -> Readers:
    try:
        return await _readers(bot, chat, known)
    except ChatMigrated as moved:
        return await _readers(bot, moved.new_chat_id, known)
    except Forbidden:  # Kith has been removed, or the group is deleted.
        return CLOSED_ROOM
    except BadRequest as refusal:
        if "chat not found" not in refusal.message.lower():
            raise
        return CLOSED_ROOM


async def membership_in(bot: telegram.Bot, chat: int | str, account: Account) -> Membership:
    try:
        return membership_of(await bot.get_chat_member(chat, int(account.id)))
    except BadRequest as refusal:
        if not _is_not_found(refusal):
            raise
    # Only an admin is sure to get an answer. Any other bot is also told "not found" of a member who has been silent.
    if membership_of(await bot.get_chat_member(chat, bot.id)) is not Membership.ADMIN:
        raise Refused("Telegram tells only an admin whether this person is in the group")
    return Membership.ABSENT


def _is_not_found(refusal: BadRequest) -> bool:
    return any(sign in refusal.message.lower() for sign in _NOT_FOUND)


async def _find_member(bot: telegram.Bot, chat: int | str, account: Account) -> telegram.ChatMember | None:
    """Returns None for someone who is not in the group, or of whom Telegram does not tell."""
    try:
        member = await bot.get_chat_member(chat, int(account.id))
    except BadRequest as refusal:
        if _is_not_found(refusal):
            return None
        raise
    return None if membership_of(member) is Membership.ABSENT else member


async def _readers(bot: telegram.Bot, chat: int | str, known: Sequence[Account]) -> Readers:
    group = await bot.do_api_request("getChat", {"chat_id": chat})
    listed, total = await asyncio.gather(
        bot.get_chat_administrators(chat, return_bots=True), bot.get_chat_member_count(chat)
    )
    staff = [member for member in listed if membership_of(member) is Membership.ADMIN]
    admins = [account_of(member.user) for member in staff if not member.user.is_bot]
    count = total - len({bot.id, *(member.user.id for member in staff if member.user.is_bot)})
    # Telegram does not say whether an anonymous admin is counted, so a count that matches could hide a stranger.
    is_countable = not any(getattr(member, "is_anonymous", False) for member in staff)
    members = await _everyone(bot, chat, admins, known, count) if is_countable else None
    # Anyone can read a group with a public name or a location, and a channel's subscribers can read its discussion.
    is_open = any(map(group.get, ("username", "active_usernames", "location", "linked_chat_id")))
    return Readers(
        Audience.UNKNOWN if is_open or members is None else Audience.MEMBERS,
        members,
        frozenset(admin.id for admin in admins),
        count=count,
        reports_leaves=total <= _MOST_WITH_NOTICES and not group.get("has_hidden_members"),
        # A basic group has no such setting and hides its past. A bot that is no admin may not be told the setting.
        shows_history=is_open or bool(group.get("is_forum") or group.get("has_visible_history")),
    )


async def _everyone(
    bot: telegram.Bot, chat: int | str, admins: Sequence[Account], known: Sequence[Account], count: int
) -> tuple[Account, ...] | None:
    """Returns the members, if the admins and the known people who are still there make up the count."""
    members = {admin.id: admin for admin in admins}
    others = list({account.id: account for account in known if account.id not in members}.values())
    if count > min(_MOST_LISTED, len(members) + len(others)):
        return None
    for start in range(0, len(others), _ASKED_AT_ONCE):
        if len(members) >= count:
            break
        asked = (_find_member(bot, chat, account) for account in others[start : start + _ASKED_AT_ONCE])
        try:
            found = await asyncio.gather(*asked)
        except BadRequest:  # A group that hides its members tells only an admin about them.
            return None
        members |= {str(member.user.id): account_of(member.user) for member in found if member}
    return tuple(members.values()) if len(members) == count else None
