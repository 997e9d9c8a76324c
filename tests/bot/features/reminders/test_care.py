"""Helga's tablets, which Sarah and Jonas look after. It starts on Wednesday 10 March at 14:20, in Lisbon."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.features.reminders.care.records import CareRecordService
from bot.features.reminders.listing import ReminderListing
from bot.features.reminders.repository import REMINDERS
from bot.features.transfer.exporter import Exporter
from bot.infra.jobs.job import JOBS
from bot.infra.ledger.jobs import JobsDone
from bot.infra.settings import Settings
from bot.runtime.restoring.jobs import JobSettlement
from tests.stand_ins.model import call
from tests.talking import new_lines, tracks_once, use_tool

FAMILY = ("sarah", "jonas", "helga", "lena")
ROUTINE = "/remind helga every day at 8 and 20 to take Ramipril, and tell me and jonas if she hasn't by 9"


def at(day, clock):
    return f"2027-03-{day}T{clock}:00Z"


def by_user(report):
    found = {}
    for each in report["sent"]:
        key = each["room"] or each["user"]
        found[key] = "\n".join(filter(None, [found.get(key), each["text"]]))
    return found


async def family_of(talk, routine=ROUTINE, room=None):
    await talk.room("family", *FAMILY, admins=["sarah"])
    await talk("/listen on", "sarah", room="family")
    for name in FAMILY:
        await talk("/name", name)
    talk.set = await talk(routine, "sarah", room=room)
    return talk


def hears(word, **fields):
    """Scripts a model to find that the first open routine is done in each line that has the word."""

    def answer(request):
        lines = [line for line, _, said in new_lines(request) if word in said and "OPEN ROUTINES:" in request.last]
        return {"doses": [{"line": line, "routines": [1], "outcome": "done", **fields} for line in lines]}

    return answer


async def test_each_carer_is_alerted_in_their_zone_and_hears_when_she_answers_late(offline):
    talk = await family_of(offline)
    told = by_user(talk.set)
    assert told.keys() == {"sarah", "jonas", "helga"}
    terms = "I'll tell sarah, jonas if it isn't marked done by 09:00 (for 08:00) or 21:00 (for 20:00)."
    assert all(terms in text for text in told.values())
    await talk("/timezone Asia/Tokyo", "jonas")
    await talk(at=at(10, "20:00"))
    assert not (await talk(at=at(10, "20:59")))["sent"]

    alerts = by_user(await talk(at=at(10, "21:00")))
    assert alerts.keys() == {"sarah", "jonas"} and "helga has not marked this done: take Ramipril" in alerts["sarah"]
    assert "Wednesday 10 March 2027, 20:00" in alerts["sarah"] and "Thursday 11 March 2027, 05:00" in alerts["jonas"]

    assert "Ramipril" not in (await talk("I've taken them", "jonas")).text
    late = by_user(await talk("I've taken them", "helga", at=at(10, "21:10")))
    assert "Done: take Ramipril (Wed 10 Mar 20:00)" in late["helga"]
    assert all("done after all, says helga" in late[name] for name in ("sarah", "jonas"))
    again = by_user(await talk("done", "helga"))
    assert again.keys() == {"helga"} and "already" in again["helga"]

    assert list(by_user(await talk(at=at(11, "08:00")))) == ["helga"]
    skipped = by_user(await talk("I didn't take them", "helga"))
    assert all("helga has marked this skipped" in skipped[name] for name in ("sarah", "jonas"))
    assert not (await talk(at=at(11, "09:30")))["sent"]
    await talk(at=at(11, "20:00"))
    assert "jonas has marked this done" in by_user(await talk("/care done helga", "jonas"))["helga"]
    await talk(at=at(12, "08:00"))
    await talk(at=at(12, "09:00"))

    record = (await talk("did helga take her Ramipril this week?", "sarah")).text
    for line in (
        "done 2, skipped 1, missed 1",
        "Wed 10 Mar 20:00: done, said helga at 21:10",
        "Thu 11 Mar 08:00: skipped, said helga at 08:00",
        "Thu 11 Mar 20:00: done, said jonas at 20:00",
        "Fri 12 Mar 08:00: missed",
    ):
        assert line in record
    assert "Fri" not in (await talk("/care helga thursday", "sarah")).text
    assert "Ramipril" not in (await talk("/care helga", "lena")).text + (await talk("/reminders", "lena")).text
    assert (await talk("/care", "jonas", room="family")).places == [("jonas", None)]


async def test_a_button_and_words_each_settle_their_own_dose(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:00"))
    last_night = talk.session.channel.last_buttons["helga"]
    await talk(at=at(11, "08:00"))
    talk.session.channel.last_buttons["helga"] = last_night
    assert "Wed 10 Mar 20:00" in by_user(await talk.press("Done", "helga"))["helga"]
    assert "Thursday 11 March 2027, 08:00" in by_user(await talk(at=at(11, "09:00")))["sarah"]

    asked = (await talk("done", "helga", at=at(11, "19:30"))).text
    assert "Thu 11 Mar 08:00" in asked and "Thu 11 Mar 20:00" in asked and "12 Mar" not in asked
    await talk.press("2", "helga")
    assert "already" in (await talk("done", "helga")).text
    assert not (await talk(at=at(11, "21:30")))["sent"]

    await talk(at=at(12, "08:00"))
    await talk("done", "helga")
    assert "no time of that reminder fits" in (await talk("/care done 3:15", "helga")).text
    assert "Thu 11 Mar 20:00" in (await talk("/care skip last night's", "helga")).text
    assert "Thu 11 Mar 08:00" in (await talk("/care done yesterday morning", "helga")).text

    await talk("done", "helga", at=at(12, "19:40"))
    await talk("/care open", "helga")
    assert "Ramipril" in by_user(await talk(at=at(12, "20:00")))["helga"]
    await talk("done", "helga")
    skipped = await talk("skip Ramipril tomorrow morning", "helga")
    assert skipped.reminders["take Ramipril"][0] == "2027-03-13T20:00" and "sarah" in by_user(skipped)


async def test_two_routines_get_a_question_and_a_second_done_settles_nothing(offline):
    await offline("/remind every day at 19 吃药")
    await offline("/remind every day at 19 Augentropfen")
    await offline(at=at(10, "19:00"))
    asked = await offline("done", at=at(10, "20:10"))
    assert "Which one is done?" in asked.text and "11 Mar" not in asked.text
    await offline.press("1")
    assert "Shall I mark this one done?" in (await offline("done")).text
    user, service = await offline.context(), offline.kith.get(CareRecordService)
    records = await service.records(user, await service.routines(user), user.now - timedelta(days=1), user.now)
    assert sorted(dose.status for record in records for dose in record.doses) == ["done", "missed"]


async def test_carers_can_change_it_she_can_refuse_them_and_a_leaver_loses_it(offline):
    talk = await family_of(offline, "/remind helga every day at 8 to take Ramipril")
    await talk("/name", "zed")
    assert "nobody called zed" in (await talk("/care carers Ramipril: add lena and zed", "sarah")).text
    added = by_user(await talk("/care carers helga: add jonas and lena", "sarah"))
    assert "I'll tell jonas, lena if it isn't marked done by 09:00" in added["helga"] and "carer" in added["lena"]
    assert "I'll tell jonas if" in by_user(await talk.press("No thanks", "lena"))["helga"]
    await talk("/care carers by 8:30", "jonas")
    for words in ("move Ramipril to 10am", "rename Ramipril to Ramipril 2,5 mg"):
        assert by_user(await talk(words, "jonas")).keys() == {"jonas", "sarah", "helga"}
    assert "2,5 mg" in by_user(await talk(at=at(11, "10:00")))["helga"]
    assert list(by_user(await talk(at=at(11, "10:30")))) == ["jonas"]

    await talk("/care carers add lena", "sarah")
    await talk.press("Tell nobody", "helga")
    assert "only they can change that" in (await talk("/care carers add jonas", "sarah")).text
    await talk("/care carers add jonas and lena", "helga")
    await talk.invite_everyone()
    await talk.room("family", "sarah", "helga", "lena")
    for words in ("/care", "/reminders", "/care done helga", "/reminders cancel Ramipril"):
        assert "2,5" not in (await talk(words, "jonas")).text
    sent = by_user(await talk(at=at(12, "10:00")))
    assert sent.keys() == {"helga", "lena"} and "I'll tell lena if" in sent["helga"]
    assert list(by_user(await talk(at=at(12, "10:30")))) == ["lena"]
    assert by_user(await talk("cancel the Ramipril reminder", "lena")).keys() == {"lena", "sarah", "helga"}


async def test_a_snooze_or_a_move_puts_the_alert_off_but_never_loses_it(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:00"))
    await talk(at=at(10, "20:55"))
    await talk.press("Snooze", "helga")
    assert not (await talk(at=at(10, "21:01")))["sent"]
    assert list(by_user(await talk(at=at(10, "21:06")))) == ["helga"]
    assert by_user(await talk(at=at(10, "21:21"))).keys() == {"sarah", "jonas"}

    await talk(at=at(11, "08:00"))
    await talk("snooze until 3pm", "helga")
    assert "put off until Thu 11 Mar 15:00" in by_user(await talk(at=at(11, "09:00")))["sarah"]


async def test_after_downtime_she_has_time_to_answer_and_no_dose_is_forgotten(offline, monkeypatch):
    talk = await family_of(offline)
    assert list(by_user(await talk(at=at(11, "09:30")))) == ["helga"]
    await talk("done", "helga")
    alert = by_user(await talk(at=at(11, "10:31")))["sarah"]
    assert "could not remind helga" in alert and "Wednesday 10 March 2027, 20:00" in alert and "Thu" not in alert

    monkeypatch.setattr(Settings, "platforms", ("replay",))
    await talk(at=at(11, "20:00"))
    assert not (await talk(at=at(11, "21:30")))["sent"]  # Her answer is still at the platform.
    await talk("done", "helga")
    assert not (await talk(at=at(11, "21:40")))["sent"]
    await talk(at=at(12, "08:00"))
    await talk(at=at(12, "09:30"))
    assert by_user(await talk(at=at(12, "09:33"))).keys() == {"sarah", "jonas"}


@pytest.mark.parametrize("backed_up", ["19:00", "20:05"])
async def test_after_a_restore_the_alert_says_that_kith_cannot_tell(offline, backed_up):
    talk = await family_of(offline)
    if backed_up == "20:05":
        await talk(at=at(10, "20:00"))
    await talk(at=at(10, backed_up))
    since, answered = talk.clock.now(), datetime(2027, 3, 10, 20, 10, tzinfo=UTC)

    class Ledger(JobsDone):
        def reminder_sent(self, id):
            return answered

    talk.clock.move_to(answered + timedelta(minutes=5))
    await talk.kith.get(JobSettlement).settle(Ledger({}, [], since), keep_messages=False)
    assert not (await talk(at=at(10, "20:30")))["sent"]
    alerts = by_user(await talk(at=at(10, "21:00")))
    assert alerts.keys() == {"sarah", "jonas"} and "can't tell whether helga" in alerts["jonas"]


async def test_a_reminder_that_only_told_its_maker_still_does(offline):
    talk = await family_of(offline, "/remind helga every day at 20 to take Ramipril and tell me if she hasn't")
    await talk(at=at(10, "20:00"))
    await talk.store[REMINDERS].update_many({}, {"$set": {"report": True}, "$unset": {"carers": ""}})
    await talk.store[JOBS].update_many({}, {"$unset": {"payload.has_waited": ""}})
    await talk.store.database.doses.delete_many({})
    assert list(by_user(await talk(at=at(10, "21:00")))) == ["sarah"]
    assert "done after all" in by_user(await talk("done", "helga"))["sarah"]


async def test_what_she_says_in_the_room_settles_the_rooms_routine_before_any_alert(start, model):
    talk = await family_of(await start(real_waits=True, learn_after_seconds=7200), room="family")
    await talk("Schönes Wetter heute", "helga", room="family", addressed=False)
    await talk(at=at(10, "20:00"))
    assert {"OPEN ROUTINES" in request.text for request in model.asked("extract")} == {False}
    tracks_once(model, hears("genommen"))
    await talk("Tabletten sind genommen", "helga", room="family", addressed=False, at=at(10, "20:05"))

    sent = by_user(await talk(at=at(10, "21:05")))
    assert sent.keys() == {"helga"} and "marked this done: take Ramipril (Wed 10 Mar 20:00)" in sent["helga"]
    assert "said helga at 20:05" in (await talk("/care", "lena", room="family")).text and not model.asked("doses")
    assert {"sarah", "jonas"} <= by_user(await talk.press("That's wrong", "helga")).keys()


async def test_unread_talk_ends_a_nag_and_a_doubtful_reading_only_asks(start, model):
    talk = await start(real_waits=True, learn_after_seconds=7200)
    await family_of(talk, "/remind helga every day at 20 to take Ramipril and nag her until she does it")
    model.structured["doses"] = hears("erledigt", sure=False)
    await talk("alles erledigt", "helga", room="family", addressed=False, at=at(10, "20:05"))
    assert "Shall I mark this one done?" in (await talk(at=at(10, "20:31"))).text
    model.structured["doses"] = hears("genommen")
    await talk("Tabletten sind genommen", "helga", room="family", addressed=False)
    assert "⏰" not in (await talk(at=at(10, "23:00"))).text


async def test_she_names_her_own_carers_in_chinese_and_a_dose_that_is_moved_takes_its_alert_along(offline):
    talk = await family_of(offline, "/name")
    told = by_user(await talk("每天晚上八点提醒我吃药，如果我九点还没做就告诉jonas和lena", "helga"))
    assert told.keys() == {"helga", "jonas", "lena"} and "21:00" in told["helga"] and "吃药" in told["lena"]
    await talk(at=at(10, "20:00"))
    assert "Shall I mark this one done?" in (await talk("done", "jonas")).text
    await talk("把吃药的提醒改到今天晚上十点", "jonas")
    assert "helga" in by_user(await talk.press("2", "jonas"))
    assert not (await talk(at=at(10, "21:30")))["sent"]
    assert list(by_user(await talk(at=at(10, "22:00")))) == ["helga"]
    assert "22:00" in by_user(await talk(at=at(10, "23:00")))["lena"]


async def test_a_private_routine_is_settled_from_the_room_whose_reading_never_sees_it(talk, model):
    talk, model.structured["doses"] = await family_of(talk), hears("genommen")
    await talk(at=at(10, "20:00"))
    assert not (await talk("Oma hat sie bestimmt genommen", "lena", room="family", addressed=False))["sent"]
    assert not model.asked("doses")
    heard = await talk("Tabletten sind genommen", "helga", room="family", addressed=False)
    assert heard.places == [("helga", None)] and not (await talk(at=at(10, "21:05")))["sent"]

    await talk(at=at(11, "08:00"))
    model.chat = [call("change_reminder", which="Tabletten", action="done", more=False)]
    asked = await talk("Kith, erledigt", "helga", room="family")
    assert asked.places == [("helga", None)] and "Thu 11 Mar 08:00" in asked.text
    in_the_room = [each for each in model.asked("extract") if "in a group" in each.last] + model.asked()
    assert in_the_room and not any("Ramipril" in request.text for request in in_the_room)


async def test_unread_talk_is_quoted_in_an_alert_but_only_from_the_carers_rooms(offline):
    talk = await family_of(offline)
    await talk(at=at(10, "20:00"))
    await talk("Tabletten sind genommen", "helga", room="family", addressed=False, at=at(10, "20:05"))
    await talk("Mir ist schwindlig, sag es keinem", "helga")
    alert = by_user(await talk(at=at(10, "21:00")))["jonas"]
    assert "20:05 “Tabletten sind genommen”" in alert and "schwindlig" not in alert


async def test_a_model_sets_carers_sees_what_is_open_and_reads_the_record(talk, model):
    await family_of(talk, "/name")
    arguments = {"what": "Ramipril", "when": "daily at 8 and 20", "who": "helga", "tell_me_by": "me, jonas by 9:00"}
    model.chat = [call("set_reminder", **arguments, more=False)]
    await talk("Erinnere helga um 8 und 20 an Ramipril, sonst sag jonas und mir bis 9 Bescheid", "sarah")
    await talk(at=at(10, "20:00"))
    await talk(at=at(10, "21:00"))
    model.structured["check_request"] = {"asked_for": True}
    model.chat = [call("change_reminder", which="Ramipril", action="done", more=False)]
    late = by_user(await talk("Habe die Tabletten genommen", "helga", at=at(10, "21:10")))
    assert "for helga, due 2027-03-10 20:00: missed" in model.asked()[-1].text
    assert late.keys() == {"helga", "sarah", "jonas"} and "Done: Ramipril (Wed 10 Mar 20:00)" in late["helga"]

    await talk(at=at(11, "08:00"))
    model.chat = [call("change_reminder", which="Ramipril", action="skip", more=False)]
    skipped = await talk("Heute früh habe ich sie weggelassen", "helga")
    assert "Skipped: Ramipril (Thu 11 Mar 08:00)" in skipped.text
    assert skipped.reminders["Ramipril"][0] == "2027-03-11T20:00"

    model.chat = [call("change_carers", which="helga", add="lena", remove="jonas", more=False)]
    assert "I'll tell sarah, lena" in by_user(await talk("lena statt jonas", "sarah"))["helga"]
    model.chat = [call("care_record", which="helga", period="this week"), "✓"]
    await talk("Did Oma take her pills this week?", "lena")
    rows = model.asked()[-1].last
    assert '"due": "Wed 2027-03-10 20:00", "status": "done", "said_by": "helga"' in rows and '"skipped"' in rows
    assert "Ramipril" not in (await use_tool(talk, model, "care_record"))[1]


async def test_the_record_is_hers_to_export_import_and_erase(offline, tmp_path):
    talk = await family_of(offline)
    await talk("/remind every day at 19 Augentropfen", "helga")
    await talk(at=at(10, "19:00"))
    await talk.press("Done", "helga")
    await talk(at=at(10, "20:00"))
    [archive] = await talk.kith.get(Exporter).export(await talk.context("helga"), tmp_path)
    doses = talk.store.database.doses
    await talk("/forget Ramipril", "sarah")
    await talk.press("Forget", "sarah")
    assert await doses.count_documents({}) == 1
    await talk("/forget everything", "helga")
    await talk.press("Forget", "helga")
    assert await doses.count_documents({}) == 0
    await talk("/import", "helga", file=archive)
    assert "Wed 10 Mar 19:00: done, said helga" in (await talk("/care", "helga")).text


async def test_the_agenda_is_told_which_reminders_are_routines(offline):
    for words in (
        "every day at 8 and 20 to take pills",
        "every weekday at 7 bus",
        "every Monday and Thursday at 9 bins",
    ):
        await offline(f"/remind {words}")
    user = await offline.context()
    entries = await offline.kith.get(ReminderListing).agenda(user, [], user.now, user.now + timedelta(days=7))
    assert {(each.text, bool(each.routine)) for each in entries} == {
        ("take pills", True),
        ("bus", True),
        ("bins", False),
    }
    assert len({each.id for each in entries}) == 3


async def test_a_carer_whom_a_model_names_is_never_left_out_in_silence(talk, model):
    await talk.room("family", "sarah", "jonas", "helga")
    routine = {"what": "Ramipril", "when": "daily at 8", "who": "helga"}
    model.chat = [
        call("set_reminder", **routine, tell_me_by=words) for words in ("me, jonas an hour later", "me, jonas")
    ]
    report = await talk("erinnere helga jeden Morgen an Ramipril, sonst sag es jonas und mir", "sarah", room="family")
    assert "tell_me_by cannot be read" in model.asked()[1].last and "I'll tell sarah, jonas" in report.text
