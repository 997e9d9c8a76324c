"""Chat exports, today's exports of other assistants, and calendars as their programs write them."""

import io
import json
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from icalendar import Calendar

from bot.features.reminders.repository import ReminderRepository
from bot.features.reminders.transfer import as_calendar
from bot.features.transfer.readers.bundle import Bundle
from tests.talking import learns

ANDROID = """12/01/2027, 09:14 - Messages and calls are end-to-end encrypted.
12/01/2027, 09:14 - Ana: I start at the bakery on Monday
13/01/2027, 18:02 - Bo: I am getting a kayak
Bring bread
13/01/2027, 18:03 - Ana: <Media omitted>
"""


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return file.getvalue()


def found(name, content):
    content = content if isinstance(content, bytes) else content.encode()
    return list(Bundle.of_upload(name, content, 10**8).read(ZoneInfo("UTC")))


async def test_a_whatsapp_chat_is_a_conversation_and_a_second_import_adds_nothing(talk, model, tmp_path):
    learns(model)
    (file := tmp_path / "WhatsApp Chat with Bo.txt").write_text(ANDROID)
    assert "Messages and past events: 2" in (await talk(file=file)).text
    assert list((await talk.press("Learn")).facts) == ["I start at the bakery on Monday"]
    assert "Bo, 13 Jan 2027: “I am getting a kayak Bring bread”" in (await talk("/recall kayak")).text
    assert "Nothing new" in (await talk(file=file)).text


def slack_export():
    def message(user, text, ts):
        return {"type": "message", "user": user, "text": text, "ts": f"179900000{ts}.000100"}

    return {
        "users.json": [{"id": "U1", "name": "ana"}, {"id": "U2", "name": "bo", "profile": {"real_name": "Bo"}}],
        "atlas/2027-01-03.json": [
            message("U2", "<@U1> I chose SQLite &amp; cron", 1),
            message("U1", "I own the roadmap", 2),
        ],
        "salaries/2027-01-03.json": [message("U2", "The zebra bonus is secret", 3)],
    }


async def test_an_admin_imports_only_the_rooms_own_channel_and_only_their_lines_become_facts(talk, model, tmp_path):
    learns(model)
    (file := tmp_path / "export.zip").write_bytes(zipped(slack_export()))
    assert "can't tell which" in (await talk("/import", file=file, room="other")).text
    await talk("/import", file=file, room="atlas")
    assert "Messages and past events: 2" in (await talk.press("ana")).text
    assert list((await talk.press("Learn")).facts) == ["I own the roadmap"]
    heard = [each["text"] for each in (await talk(user="cy", room="atlas", recall="SQLite zebra bonus"))["found"]]
    assert "@ana I chose SQLite & cron" in heard and not any("zebra" in text for text in heard)
    await talk("/import", user="bo", file=file, room="atlas")
    assert "Nothing new" in (await talk.press("Bo", user="bo")).text


def test_claudes_export_loses_its_edited_away_branches_and_keeps_its_memory():
    def message(id, parent, text):
        return {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": "human",
            "text": text,
            "created_at": f"2027-01-0{id}",
        }

    chat = {
        "uuid": "c",
        "chat_messages": [message("1", "0", "Hi"), message("2", "1", "Leeds"), message("3", "1", "Porto")],
    }
    memory = {"conversations_memory": "**Work**\n\nAna bakes bread.", "project_memories": {"p": "She is moving."}}
    export = zipped({"conversations-000.zip": zipped({"conversations.json": [chat]}), "memories.json": [memory]})
    assert [each.text for each in found("a.zip", export)] == ["Hi", "Porto", "Ana bakes bread.", "She is moving."]


async def test_claudes_manifest_gets_a_hint(offline, tmp_path):
    (file := tmp_path / "manifest-1.json").write_text('{"data_files": []}')
    assert "download the zip files" in (await offline(file=file)).text


def calendar(*lines, zone=""):
    return "\r\n".join(
        ["BEGIN:VCALENDAR", *zone.split(), "BEGIN:VEVENT", "UID:1", *lines, "END:VEVENT", "END:VCALENDAR"]
    )


def own_zone(winter, summer, march, autumn):
    return f"""BEGIN:VTIMEZONE TZID:Custom BEGIN:STANDARD DTSTART:16010101T020000 TZOFFSETFROM:{summer}
        TZOFFSETTO:{winter} RRULE:FREQ=YEARLY;{autumn} END:STANDARD
        BEGIN:DAYLIGHT DTSTART:16010101T020000 TZOFFSETFROM:{winter}
        TZOFFSETTO:{summer} RRULE:FREQ=YEARLY;BYMONTH=3;BYDAY={march} END:DAYLIGHT END:VTIMEZONE"""


def test_a_repeat_keeps_the_rules_of_its_own_files_zone():
    zones = (
        own_zone("-0500", "-0400", "2SU", "BYMONTH=11;BYDAY=1SU"),
        own_zone("+0100", "+0200", "-1SU", "BYMONTH=10;BYDAY=-1SU"),
    )
    for zone, hours in zip(zones, ([14, 13, 13, 13], [8, 8, 8, 7]), strict=True):
        [event] = found("a.ics", calendar("DTSTART;TZID=Custom:20270308T090000", "RRULE:FREQ=WEEKLY", zone=zone))
        assert [
            at.astimezone(UTC).hour for at in event.times[0].schedule.upcoming(datetime(2027, 3, 1, tzinfo=UTC), 4)
        ] == hours


async def test_an_event_keeps_its_description_and_alarm_despite_bad_properties(offline, tmp_path):
    event = ["SUMMARY:Review", "DTSTART;TZID=W. Europe Standard Time:20270315T130000", "RRULE:FREQ=WEEKLY;BYDAY=MO"]
    event += ["DESCRIPTION:Dial-in code 7788", "CREATED:00001231T000000Z", "GEO:", "DTEND:never"]
    (file := tmp_path / "a.ics").write_text(calendar(*event, "BEGIN:VALARM", "TRIGGER:-P1D", "END:VALARM"))
    reminders = (await offline(file=file)).reminders
    assert reminders["Review (in 24 hours)"][:2] == ["2027-03-14T12:00", "2027-03-21T12:00"]
    assert reminders["Review"][0] == "2027-03-15T12:00"
    assert "2027-03-15 12:00 (Europe/Lisbon) Dial-in code 7788" in (await offline("/recall dial-in code")).text


@pytest.mark.parametrize(
    "when",
    [
        "Monday and Thursday at 9",
        "every day at 8:30 and 20:00",
        "every Monday and Friday at 9",
        "every 2 hours",
        "every month on the 31st",
    ],
)
async def test_the_feed_has_one_plain_rule_an_event_and_the_same_times(offline, when):
    import recurring_ical_events

    await offline(f"/remind {when} to stretch")
    reminders = await offline.kith.get(ReminderRepository).visible_to(await offline.context())
    feed = Calendar.from_ical(as_calendar(reminders))
    rules = [event["RRULE"] for event in feed.events if "RRULE" in event]
    assert all(isinstance(rule, dict) and "BYHOUR" not in rule and rule["FREQ"] != ["HOURLY"] for rule in rules)
    expected = sorted(at for each in reminders for at in each.upcoming(6))[:6]
    shown = recurring_ical_events.of(feed).between(offline.clock.now(), datetime(2028, 1, 1, tzinfo=UTC))
    assert sorted(event.start for event in shown)[:6] == expected
