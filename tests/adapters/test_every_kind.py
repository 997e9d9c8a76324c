"""Every kind of message is read, or marked as unreadable. A new field in a platform's specification fails here."""

import pytest

from adapters.discord.reading import read_message
from adapters.events import Outgoing, Place
from adapters.telegram import content
from tests.stand_ins.platform import specification

telegram, discord, slack = (
    pytest.mark.parametrize("platform", [name], indirect=True) for name in ("telegram", "discord", "slack")
)
TELEGRAM_TEXT = "text entities caption caption_entities rich_message"
TELEGRAM_ABOUT_THE_MESSAGE = """
    message_id message_thread_id direct_messages_topic from sender_chat sender_boost_count sender_business_bot
    sender_tag date guest_query_id business_connection_id chat forward_origin is_topic_message is_automatic_forward
    reply_to_message external_reply quote reply_to_story reply_to_checklist_task_id reply_to_poll_option_id via_bot
    guest_bot_caller_user guest_bot_caller_chat edit_date has_protected_content is_from_offline is_paid_post
    media_group_id author_signature paid_star_count link_preview_options suggested_post_info effect_id
    show_caption_above_media has_media_spoiler reply_markup
"""
DISCORD_READ = "content attachments embeds stickers sticker_items poll message_snapshots activity"
DISCORD_ABOUT_THE_MESSAGE = """
    type mentions mention_roles timestamp edited_timestamp flags components id channel_id author pinned mention_everyone
    tts call application application_id interaction nonce webhook_id message_reference thread mention_channels
    role_subscription_data purchase_notification position resolved shared_client_theme interaction_metadata lobby_member
    reactions referenced_message
"""
DISCORD_NOTICES = {*range(1, 13), *range(14, 19), *range(20, 30), 31, 32, *range(36, 40), 46, 55}


def published(name):
    return specification(name) or pytest.skip("the platforms' specifications are not beside this checkout")


def example(types, name, depth=0):
    """A value of a type in Telegram's specification, with its required fields. Each text is its field's name."""
    if name.startswith("Array of "):
        return [example(types, name.removeprefix("Array of "), depth)]
    if name not in types or (name == "RichText" and depth):
        return {"Integer": 1, "Float": 1.5, "Boolean": True}.get(name, "words")
    if subtypes := types[name].get("subtypes"):
        return example(types, subtypes[0], depth)
    fields = [field for field in types[name].get("fields", ()) if field["required"]]
    return {field["name"]: example(types, field["types"][0], depth + 1) for field in fields}


def test_each_field_of_a_telegram_message_has_been_decided_on():
    types = published("telegram-bot-api.json")["types"]
    contents = {*content.WORDED, *content.FILES, *content.UNREADABLE}
    decided = {*contents, *content.NOTICES, *TELEGRAM_TEXT.split(), *TELEGRAM_ABOUT_THE_MESSAGE.split()}
    fields = {field["name"]: field["types"][0] for field in types["Message"]["fields"]}
    assert fields.keys() - decided == set()
    for name, kind in fields.items():
        found = content.content_of({name: example(types, kind)})
        if name in contents:
            assert found.text or found.attachments or found.unread == [content.UNREADABLE[name]], name
        elif name in content.NOTICES:
            assert found == content.MessageContent([""]), name


def test_each_kind_of_rich_text_and_block_gives_something():
    types = published("telegram-bot-api.json")["types"]
    invisible = {"RichTextAnchor", "RichBlockAnchor", "RichBlockDivider"}
    texts = {name: {"text": example(types, name)} for name in types["RichText"]["subtypes"] if name in types}
    blocks = {name: example(types, name) for name in types["RichBlock"]["subtypes"]}
    blocks["RichBlockTable"]["cells"][0][0]["text"] = "words"
    for name, block in (texts | blocks).items():
        found = content.content_of({"rich_message": {"blocks": [block]}})
        assert (found.unread == ["other"]) == (name in invisible), name


def test_each_field_and_type_of_a_discord_message_has_been_decided_on():
    schemas = published("discord-openapi.json")["components"]["schemas"]
    assert set(schemas["MessageResponse"]["properties"]) <= {*DISCORD_READ.split(), *DISCORD_ABOUT_THE_MESSAGE.split()}
    for kind in (each["const"] for each in schemas["MessageType"]["oneOf"]):
        assert (from_discord(type=kind, content="hi") is None) == (kind in DISCORD_NOTICES), kind


def from_discord(**fields):
    place = Place(platform="discord", chat="1", private=True)
    return read_message({"id": "5", "author": {"id": "2", "username": "ana"}} | fields, place, "9", None)


def test_discord_polls_stickers_and_forwarded_embeds_are_read():
    poll = {"question": {"text": "Lunch?"}, "answers": [{"poll_media": {"text": "Soup"}}]}
    forward = {"message": {"content": "", "embeds": [{"title": "Closed", "description": "until May"}]}}
    assert from_discord(poll=poll).text == "[Poll] Lunch?\n- Soup"
    assert from_discord(sticker_items=[{"name": "Wave"}]).text == "[Sticker] Wave"
    assert from_discord(message_snapshots=[forward]).text == "Forwarded message:\nClosed\nuntil May"
    assert from_discord(attachments=[{"url": "u", "filename": "a", "content_type": "video/mp4"}]).unread == ("video",)
    assert from_discord(something_new={}).unread == ("other",)


def item(label, text, **more):
    return {"label": label, "blocks": [{"type": "paragraph", "text": text}], **more}


RICH = [
    {"type": "paragraph", "text": ["Read ", {"type": "url", "text": "this", "url": "https://a.example"}]},
    {"type": "list", "items": [item("1.", "eggs"), item("2.", {"type": "bold", "text": "milk"}, has_checkbox=True)]},
    {"type": "table", "cells": [[{"text": "Day"}, {"text": "Who"}]]},
]
HERE = {"latitude": 38.7, "longitude": -9.1}
LINK = {"type": "text_link", "offset": 3, "length": 4, "url": "https://a.example"}


@telegram
@pytest.mark.parametrize(
    ("typed", "fields", "expected"),
    [
        (None, {"rich_message": {"blocks": RICH}}, "Read this (https://a.example)\n1. eggs\n2. [ ] milk\nDay | Who"),
        ("😀 this, please", {"entities": [LINK]}, "😀 this (https://a.example), please"),
        (
            None,
            {"location": HERE, "venue": {"location": HERE, "title": "Inn", "address": "1 Quay"}},
            "[Location] Inn, 1 Quay, 38.7, -9.1",
        ),
        (None, {"contact": {"first_name": "Bo", "phone_number": "+351 1"}}, "[Contact] Bo, +351 1"),
    ],
)
async def test_telegram_words_what_has_no_text(platform, ana, inbox, listening, typed, fields, expected):
    async with listening():
        await platform.say(ana, typed, **fields)
        assert [event.text for event in await inbox.first(1)] == [expected]


@telegram
async def test_the_sdk_lets_every_kind_of_telegram_content_through(platform, ana, inbox, listening):
    types = published("telegram-bot-api.json")["types"]
    contents = {*content.WORDED, *content.FILES, *content.UNREADABLE, "rich_message"}
    fields = [field for field in types["Message"]["fields"] if field["name"] in contents]
    async with listening():
        for field in fields:
            await platform.say(ana, None, **{field["name"]: example(types, field["types"][0])})
        await platform.say(ana, "last")
        await inbox.first(len(fields) + 1)
    assert [event for event in inbox.events if not (event.text or event.attachments or event.unread)] == []


@slack
async def test_slack_reads_a_bare_forward_and_a_table_and_names_what_it_cannot(platform, ana, inbox, listening):
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "Day"}, {"elements": [{"text": "Who"}]}]]}
    async with listening():
        await platform.say(ana, "", attachments=[{"is_share": True, "text": "Closed &amp; locked"}])
        await platform.say(ana, "", attachments=[{"blocks": [table]}])
        await platform.say(ana, "", files=[{"file_access": "check_file_info"}])
        found = [(event.text, event.unread) for event in await inbox.first(3)]
    assert found == [("Forwarded message:\nClosed & locked", ()), ("Day | Who", ()), ("", ("file",))]


@slack
async def test_slack_answers_a_command_where_kith_is_not_a_member(platform, channel, ana, inbox, listening):
    room = platform.room(ana)
    platform.not_joined.add(room.id)
    async with listening():
        await platform.command(ana, "list", chat=room)
        [event] = await inbox.first(1)
    [part] = channel.split(Outgoing(key="k", to=event.place, text="Nothing here", reply_url=event.reply_url))
    await channel.send(part)
    assert (platform.sent, platform.ephemeral) == ([], ["Nothing here"])


@pytest.mark.parametrize("platform", ["discord", "slack"], indirect=True)
async def test_in_a_database_outage_an_edit_is_kept_and_a_command_is_answered(
    platform, ana, inbox, listening, eventually
):
    async with listening():
        said = await platform.say(ana, "at 5")
        await inbox.first(1)
        inbox.broken = True
        await platform.edit(said, "at 6")
        await platform.command(ana, "help")
        await eventually(lambda: platform.ephemeral)
        inbox.broken = False
        assert [event.text for event in await inbox.first(2)] == ["at 5", "at 6"]
    assert "send that again" in platform.ephemeral[0]


async def test_every_platform_goes_through_the_proxy(platform, monkeypatch):
    """The stand-in is its own proxy here, and the API's host does not exist."""
    monkeypatch.setenv("http_proxy", platform.root)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    root, platform.root = platform.root, "http://platform.invalid"
    channel, platform.root = platform.channel(), root
    assert await channel.open()
    await channel.close()
