"""Whatever a file holds, reading it ends, with findings that can be stored or with named faults."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import bson
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.records import (
    ExportedRecord,
    ImportedEvent,
    ImportedMessage,
    ImportedNote,
    ImportFault,
    UnknownFormat,
)

NOW = datetime(2027, 3, 10, tzinfo=UTC)
ODD = [None, True, -1, 2**63, 1e30, "", "\0", "\ud83d", "²", "2024-02-30", "0001-01-01T00:00:00+14:00", [], {}, [[]]]
odd = st.sampled_from(ODD) | st.text(max_size=5)


def damaged(value):
    """The same shape, with here and there something else."""
    if isinstance(value, dict):
        whole = st.fixed_dictionaries({key: damaged(each) for key, each in value.items()})
    else:
        whole = st.tuples(*map(damaged, value)).map(list) if isinstance(value, list) else st.just(value)
    return st.integers(0, 9).flatmap(lambda roll: odd if roll == 5 else whole)


SAID = {"author": {"role": "user"}, "content": {"parts": ["Hi", {"text": "there"}]}, "create_time": 1.7e9}
SHAPES = [
    [{"title": "T", "current_node": "b", "mapping": {"a": {"message": SAID}, "b": {"parent": "a", "message": SAID}}}],
    [{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Hi", "created_at": "2024-02-01"}]}],
    {"id": 1, "messages": [{"id": 1, "date_unixtime": "1654084800", "from": "A", "from_id": "user1", "text": ["Hi"]}]},
    {"results": [{"memory": "Rows", "user_id": "ana", "created_at": "2024-07-20T10:00:00"}]},
    [{"type": "kith", "kith_export": 1}, {"type": "entry", "at": "2024-02-01T00:00:00Z", "edit": 0, "text": "Hi"}],
]
NOTES = ["# ", "- ", "  - ", "\n", "\n\n", "| a ", "|\n|---|\n", "*", "_", "2024-02-30", "2024-02-01 ", "Mia: ", "§"]
NOTES += ["---\n", "> ", "```", "<b>", "[", "](x)", "![", "\0", "&#xD83D;", "&#0;", "你"]
TIMES = [":20270104T180000Z", ";VALUE=DATE:20270104", ";TZID=Asia/Tokyo:20270104T180000", ";TZID=../x:20270104T180000"]
TIMES += [":00010101T000000Z", ":99991231T235959", ";VALUE=PERIOD:20270104T180000Z/PT1H", ":180000", ":PT1H", ":"]
RULES = ["FREQ=DAILY", "FREQ=SECONDLY", "FREQ=YEARLY", "FREQ=MONTHLY", "INTERVAL=0", "INTERVAL=99999999", "COUNT=0"]
RULES += ["COUNT=3", "BYMONTH=2;BYMONTHDAY=30", "BYDAY=9MO", "BYSETPOS=2", "BYHOUR=25", "UNTIL=00010101", "X=1"]
properties = st.one_of(
    st.tuples(st.sampled_from(["DTSTART", "DUE", "EXDATE", "RDATE", "RECURRENCE-ID"]), st.sampled_from(TIMES)),
    st.tuples(st.just("RRULE:"), st.lists(st.sampled_from(RULES), min_size=1, max_size=3).map(";".join)),
    st.tuples(st.sampled_from(["SUMMARY:", "UID:", "LOCATION:", "BEGIN:", "END:", " "]), st.text(max_size=5)),
).map("".join)


def read_to_the_end(name, text):
    with suppress(UnknownFormat):
        bundle = Bundle.of_upload(name, text.encode(), 2**24)
        bundle.own_speaker(bundle.speakers(), [])
        for found in bundle.read(ZoneInfo("Europe/Lisbon")):
            match found:
                case ImportedMessage():
                    bson.encode(vars(found) | {"speaker": found.speaker and vars(found.speaker)})
                case ImportedNote():
                    bson.encode({"text": found.text, "at": found.at})
                case ImportedEvent():
                    times = [(each.text, each.schedule.model_dump(mode="json")) for each in found.times]
                    bson.encode({"event": found.event and found.event.model_dump(), "times": times})
                    for each in found.times:
                        each.schedule.upcoming(NOW)
                case ExportedRecord():
                    bson.encode(found.record)
                case ImportFault():
                    assert found.position.startswith(name) and found.cause.encode()


@settings(max_examples=100)
@given(st.one_of(*map(damaged, SHAPES)))
def test_json_of_a_known_shape_with_odd_values(content):
    read_to_the_end("a.json", json.dumps(content))


@settings(max_examples=100)
@given(st.lists(st.sampled_from(NOTES), max_size=30))
def test_notes_of_any_markup(pieces):
    read_to_the_end("MEMORY.md", "".join(pieces))


@settings(max_examples=100)
@given(st.sampled_from(TIMES), st.lists(properties, max_size=4))
def test_events_of_any_times_and_rules(start, lines):
    read_to_the_end("a.ics", "\n".join(["BEGIN:VCALENDAR", "BEGIN:VEVENT", f"DTSTART{start}", *lines, "END:VEVENT"]))
