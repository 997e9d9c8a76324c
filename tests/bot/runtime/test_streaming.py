"""Replies are shown as they are written, and the finished one replaces the draft."""

import asyncio

import pytest

from bot.infra.jobs.outbox import Outbox
from bot.runtime.agent import streaming
from tests.stand_ins.model import Slowly, call


@pytest.fixture
def drafts(talk, monkeypatch):
    shown, channel = [], talk.session.channel

    async def show_draft(draft):
        shown.append(draft.text)
        return "draft-1"

    async def end_draft(_):
        pass

    monkeypatch.setattr(streaming, "_FIRST_AFTER_SECONDS", 0.01)
    channel.draft_interval, channel.show_draft, channel.end_draft = lambda _: 0.01, show_draft, end_draft
    return shown


async def answered(talk, text):
    await talk.post(text)
    await talk.kith.worker.drain()
    return [sent.message for sent in talk.session.channel.sent]


async def test_whole_sentences_are_shown_and_the_reply_replaces_them(talk, model, drafts):
    model.chat = [Slowly("One thing. And", " another. The e", "nd")]
    [reply] = await answered(talk, "tell me things")
    assert (drafts, reply.replaces) == (["One thing.", "One thing. And another."], "draft-1")
    assert reply.text == "One thing. And another. The end"


async def test_an_invented_link_is_never_shown(talk, model, drafts):
    model.chat = [
        call("list_reminders"),
        Slowly("I looked. ", "See https://made-up.example/a now. ", "Bye. ", ""),
        "No.",
    ]
    [reply] = await answered(talk, "find a cafe")
    assert (drafts, reply.text, reply.replaces) == (["I looked."], "No.", "draft-1")


async def test_a_draft_that_no_reply_replaces_is_deleted(talk, model, drafts):
    model.chat = [Slowly("One moment. ", "", then=call("set_reminder", what="tea", when="at 5", more=True)), "✓"]
    [confirmation] = await answered(talk, "tea at 5 please")
    assert (confirmation.replaces, talk.session.channel.deleted) == (None, ["draft-1"])


@pytest.mark.parametrize(
    ("so_far", "shown"),
    [
        ("Sure! I'll remind you at 5. Bye. ", "Sure!"),
        ("Sure! I'll remind you", "Sure!"),
        ("It costs 3.5", ""),
        ("好的。我明天会提醒你。", "好的。"),
        ("- one\n- tw", "- one"),
    ],
)
def test_nothing_that_a_filter_may_remove_is_settled(so_far, shown):
    assert (
        streaming.complete_sentences(so_far, lambda sentence: "remind you" in sentence or "提醒" in sentence) == shown
    )


async def test_no_draft_goes_ahead_of_an_earlier_message_that_is_still_unsent(talk, model, drafts):
    await talk.post("/reminders")
    model.chat = [Slowly("One thing. And", " another. The e", "nd")]
    earlier, reply = await answered(talk, "tell me things")
    assert (drafts, reply.replaces, "reminders" in earlier.text) == ([], None, True)


async def test_a_finished_reply_does_not_wait_for_a_draft_that_is_still_being_checked(talk, model, drafts, monkeypatch):
    async def slowly_none(*_):
        await asyncio.sleep(3)
        return False

    monkeypatch.setattr(Outbox, "has_unsent", slowly_none)
    model.chat = [Slowly("One thing. ", "The end", pause=0.15)]
    [reply] = await answered(talk, "tell me things")
    assert (drafts, reply.replaces) == ([], None)


async def test_a_finished_reply_replaces_a_draft_that_was_on_its_way(talk, model, drafts):
    async def show_slowly(_):
        await asyncio.sleep(1)
        return "draft-1"

    talk.session.channel.show_draft = show_slowly
    model.chat = [Slowly("One thing. ", "The end")]
    [reply] = await answered(talk, "tell me things")
    assert reply.replaces == "draft-1"
