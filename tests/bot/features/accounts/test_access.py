"""Through a platform that, unlike a replay, admits nobody by itself."""

import itertools
import re
from datetime import timedelta

import pytest

from adapters.channel import Membership
from adapters.common.inbound import parse_command
from adapters.common.markdown import plain
from adapters.events import Account, Deletion, Edit, Message, Place, Press, Refused, RoomMoved
from bot.core import PersonRepository
from bot.entrypoints.replay.channel import ReplayChannel
from bot.features.accounts.repository import CodeRepository
from bot.features.accounts.service import AccountService

CODE = re.compile(r"\b\w{5}-\w{5}\b")


class Platform(ReplayChannel):
    ids = itertools.count()

    def __init__(self, talk, name):
        super().__init__()
        self.talk, self.platform, self.standings, self.blocked = talk, name, {}, False
        talk.kith.attach(self)

    async def membership(self, room, account):
        return self.standings.get(account.id, Membership.MEMBER)

    async def send(self, part):
        if self.blocked:
            raise Refused("blocked")
        return await super().send(part)

    def place(self, user, room=None, workspace=None):
        return Place(platform=self.platform, chat=f"#{room}" if room else user, private=not room, workspace=workspace)

    async def happens(self, kind, user, room=None, workspace=None, **fields):
        id, sender = str(next(self.ids)), Account(platform=self.platform, id=user, name=user)
        common = {"id": id, "message_id": id, "place": self.place(user, room, workspace), "sender": sender}
        event = kind(**common | fields, at=self.talk.clock.now())
        await self.talk.kith.inbox.store(parse_command(event) if kind is Message else event)
        await self.talk.kith.worker.drain()
        return self.heard()

    def heard(self):
        sent, self.sent = self.sent, []
        return "\n".join(plain(each.message.text) for each in sent)

    async def __call__(self, user, text, room=None, **fields):
        return await self.happens(Message, user, room, text=text, **fields)

    async def press(self, user, index=0, sent_to=None):
        sent = self.last_buttons[sent_to or user]
        return await self.happens(Press, user, sent.room, data=sent.message.buttons[index].data)


@pytest.fixture
async def talk(start):
    return await start(owners="telegram:olga", telegram_bot_token="t", discord_bot_token="d")


@pytest.fixture
def telegram(talk):
    return Platform(talk, "telegram")


@pytest.fixture
def discord(talk):
    return Platform(talk, "discord")


async def test_a_stranger_causes_no_model_call_and_leaves_no_trace(telegram, model, everything_stored):
    assert "invitation" in await telegram("mallory", "I keep axolotls")
    assert "let into this room" in await telegram("mallory", "I keep axolotls", "pub")
    assert not model.requests
    assert not re.search("axolotl|mallory", await everything_stored())


async def test_an_invitation_works_once(telegram):
    code = CODE.search(await telegram("olga", "/invite"))[0]
    assert "Hello, ana" in await telegram("ana", code.lower())
    assert await telegram("ana", "good morning") == "Noted."
    assert "wrong, used or expired" in await telegram("bo", f"/start {code}")
    assert "owners" in await telegram("ana", "/invite")


async def test_an_invitation_expires(talk, telegram):
    code = await talk.kith.get(CodeRepository).issue("invite")
    talk.clock.advance(timedelta(days=8))
    assert "expired" in await telegram("ana", code)


async def test_guessing_is_limited(talk, telegram):
    code = await talk.kith.get(CodeRepository).issue("invite")
    for _ in range(5):
        await telegram("mallory", "22222-22222")
    assert "too many" in await telegram("mallory", code)
    assert "Hello, ana" in await telegram("ana", code)


async def test_the_first_owner_pairs_with_a_code(start):
    talk = await start()
    assert await talk.kith.get(AccountService).needs_owner()
    earlier, code = (
        await talk.kith.get(CodeRepository).issue("owner"),
        await talk.kith.get(CodeRepository).issue("owner"),
    )
    telegram = Platform(talk, "telegram")
    assert "now my owner" in await telegram("ana", code)
    assert not await talk.kith.get(AccountService).needs_owner()
    assert "wrong" in await telegram("bo", earlier)


async def test_an_owner_admits_and_closes_a_room(telegram):
    await telegram("olga", "/invite", "family")
    assert await telegram("bo", "hello all", "family") == "Noted."
    assert "let into" in await telegram("bo", "hello all", "pub")
    await telegram("olga", "/invite off", "family")
    assert "let into" in await telegram("bo", "hello all", "family")


async def test_an_owner_admits_a_workspace(telegram):
    await telegram("olga", "/invite workspace", "general", workspace="T1")
    assert await telegram("bo", "hello there", "random", workspace="T1") == "Noted."
    assert await telegram("cy", "hello there", workspace="T1") == "Noted."
    assert "invitation" in await telegram("dee", "hello there", workspace="T2")


async def test_a_removed_person_stays_out(talk, telegram):
    await telegram("olga", "/invite", "family")
    await telegram("bo", "hello all", "family")
    await talk.kith.get(PersonRepository).update(
        await talk.kith.get(PersonRepository).by_account("telegram:bo"), removed=True
    )
    assert "shut out" in await telegram("bo", await talk.kith.get(CodeRepository).issue("invite"))
    assert await telegram("bo", "hello all", "family") != "Noted."


async def test_a_room_is_overheard_only_after_an_admin_says_so(telegram, everything_stored):
    await telegram("olga", "/invite", "family")
    assert await telegram("bo", "I keep axolotls", "family", addressed=False) == ""
    assert "Only an admin" in await telegram("bo", "/listen on", "family")
    telegram.standings["bo"] = Membership.ADMIN
    assert "read and remember everything" in await telegram("bo", "/listen on", "family")
    assert await telegram("bo", "I keep ferrets", "family", addressed=False) == ""
    stored = await everything_stored()
    assert ("axolotl" in stored, "ferret" in stored) == (False, True)


async def test_a_room_can_be_searched_in_private_only_while_one_is_in_it(telegram):
    await telegram("olga", "/invite", "family")
    await telegram("bo", "hello all", "family")
    await telegram("olga", "/remember the spare key is under the gnome", "family")
    assert "gnome" in await telegram("bo", "/recall spare key")
    telegram.standings["bo"] = Membership.ABSENT
    assert "gnome" not in await telegram("bo", "/recall spare key")


async def test_a_room_keeps_its_memory_when_the_platform_moves_it(talk, telegram, model):
    await telegram("olga", "/invite", "old")
    await telegram("olga", "/remember the spare key is under the gnome", "old")
    await telegram.happens(RoomMoved, "olga", "old", to=telegram.place("", "new"))
    await telegram("bo", "where is the spare key?", "new")
    assert "gnome" in model.asked()[-1].text


async def test_edits_and_deletions_reach_memory(telegram, everything_stored):
    await telegram("olga", "the parcel code is in the blue drawer", message_id="m")
    await telegram.happens(Edit, "olga", message_id="m", text="the parcel code is in the green drawer")
    assert "green" in await telegram("olga", "/recall parcel code")
    await telegram.happens(Deletion, "olga", message_id="m")
    assert "drawer" not in await everything_stored()


async def test_deleting_the_request_does_not_cancel_a_reminder(telegram):
    await telegram("olga", "/remind me in 1 hour to board", message_id="m")
    await telegram.happens(Deletion, "olga", message_id="m")
    assert "board" in await telegram("olga", "/reminders")


async def test_on_slack_commands_are_named_as_they_are_typed_there(talk):
    slack = Platform(talk, "slack")
    await slack("ana", await talk.kith.get(CodeRepository).issue("invite"))
    assert "/kith timezone Lisbon" in await slack("ana", "/timezone")
    assert "Europe/Lisbon" in await slack("ana", "/timezone Atlantis")


async def test_a_button_obeys_only_the_person_it_was_sent_to(talk, telegram):
    await telegram("olga", "/invite", "family")
    await telegram("olga", "/remind me in 5 minutes to stir", "family")
    talk.clock.advance(timedelta(minutes=5))
    await talk.kith.worker.drain()
    assert "someone else's" in await telegram.press("bo", sent_to="olga")
    assert "Done: stir" in await telegram.press("olga")


async def link(telegram, discord, user):
    await discord(user, f"/link {CODE.search(await telegram('olga', '/link'))[0]}")


async def test_linking_needs_both_sides(talk, telegram, discord):
    await telegram("olga", "/remember I keep axolotls")
    await link(telegram, discord, "olga2")
    await discord.press("olga2")
    assert "axolotl" not in await discord("olga2", "/memory")
    assert "linked" in await telegram.press("olga")
    assert "axolotl" in await discord("olga2", "/memory")
    await discord("olga2", "/remind me in 1 hour to feed them")
    assert "unlinked" in await discord("olga2", "/link off")
    assert "axolotl" not in await discord("olga2", "/memory")
    talk.clock.advance(timedelta(hours=1))
    await talk.kith.worker.drain()
    assert (discord.heard(), telegram.heard()) == ("", "⏰ feed them")


async def test_a_link_code_is_no_invitation(telegram, discord, model):
    await link(telegram, discord, "mallory")
    await telegram.press("olga", 1)
    await discord.press("mallory")
    assert "invitation" in await discord("mallory", "hello there")
    assert not model.requests


async def test_linking_joins_what_both_accounts_had(talk, telegram, discord):
    await discord("olga2", await talk.kith.get(CodeRepository).issue("invite"))
    await discord("olga2", "/remember I keep ferrets")
    await discord("olga2", "/remind me in 2 hours to feed them")
    await link(telegram, discord, "olga2")
    await telegram.press("olga")
    await discord.press("olga2")
    assert "ferrets" in await telegram("olga", "/memory")
    assert "feed them" in await telegram("olga", "/reminders")

    discord.blocked = True
    talk.clock.advance(timedelta(hours=2))
    await talk.kith.worker.drain()
    assert telegram.heard() == "⏰ feed them"
    assert "Done" in await telegram.press("olga")


async def test_linking_moves_the_smaller_memory_whichever_account_asked(talk, telegram, discord):
    await discord("olga2", await talk.kith.get(CodeRepository).issue("invite"))
    for pets in ("ferrets", "geckos", "snails", "finches"):
        await discord("olga2", f"/remember I keep {pets}")
    larger = await talk.kith.get(PersonRepository).by_account("discord:olga2")
    await link(telegram, discord, "olga2")
    await telegram.press("olga")
    await discord.press("olga2")
    linked = await talk.kith.get(PersonRepository).by_account("telegram:olga")
    assert linked.id == larger.id
    assert linked.is_owner(talk.kith.settings.owners)
    assert "geckos" in await telegram("olga", "/memory")
