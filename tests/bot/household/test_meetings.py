"""Many actions at once, from a transcript, a model's calls or one message, give one message in each place."""

import json
from datetime import timedelta
from functools import reduce
from operator import add

import docx
import pytest

from adapters.common.inbound import as_forwarded
from bot.features.documents.formats import read
from bot.features.team.meeting_reading import may_be_transcript
from bot.features.team.models import Transcript
from tests.stand_ins.model import call
from tests.talking import new_lines, tracks_once

SAID = [
    ("Sarah", "Tom, can you book the van by Friday, order the Stühle, and call Zanzibar after the launch?"),
    ("Tom Okafor", "Yes. Mia, will you 写测试计划 by 15 March?"),
    ("Sarah", "Zed from Acme sends the contract, and I'll draft the budget. We go with the town hall."),
    ("Tom Okafor", "Fine & done, since it is free."),
]
TEXT = "\n".join(f"{name}: {words}" for name, words in SAID)
VTT = "WEBVTT\n\n" + "\n\n".join(
    f"c{n}\n00:0{2 * n}:01.000 --> 00:0{2 * n}:09.000\n<v {name}>{words.replace('&', '&amp;')}</v>"
    for n, (name, words) in enumerate(SAID)
)
SRT = "\r\n\r\n".join(
    f"{n}\r\n00:00:0{n},000 --> 00:00:0{n},900\r\n{name}: {words}" for n, (name, words) in enumerate(SAID, 1)
)
ACTIONS = [
    {"task": "book the van", "owner": "Tom Okafor", "due_words": "by Friday", "due": "2027-03-12"},
    {"task": "order the Stühle", "owner": "Tom"},
    {"task": "call Zanzibar", "owner": "Tom", "due_words": "after the launch"},
    {"task": "写测试计划", "owner": "Mia", "due": "2027-03-15"},
    {"task": "send the contract", "owner": "Zed"},
    {"task": "draft the budget", "owner": "Sarah"},
]
NOTES = {"actions": ACTIONS, "decisions": [{"topic": "venue", "text": "the town hall", "why": "it is free"}]}
ROOM, OWNERS = ("Sarah", "family"), [("Mia", None), ("Tom", None)]


@pytest.fixture
def team(home_with_model, model):
    model.structured["meeting"] = NOTES
    return home_with_model


def message(form, folder):
    if form in ("pasted", "forwarded"):
        return {"text": TEXT if form == "pasted" else as_forwarded(TEXT)}
    path = folder / f"call.{form}"
    if form == "docx":
        document = docx.Document()
        for line in TEXT.splitlines():
            document.add_paragraph(line)
        document.save(path)
    else:
        path.write_bytes({"txt": TEXT, "vtt": VTT, "srt": SRT}[form].encode())
    return {"file": path}


def has_everything(text):
    return all(each["task"] in text for each in ACTIONS)


@pytest.mark.parametrize("form", ["pasted", "forwarded", "txt", "vtt", "docx"])
async def test_a_transcript_gives_one_message_and_one_undo_takes_it_back(team, model, tmp_path, form):
    proposal = await team(user="Sarah", room="family", **message(form, tmp_path))
    assert proposal.places == [ROOM] and has_everything(proposal.text) and "venue: the town hall" in proposal.text
    assert "Zed: send the contract (not a member" in proposal.text and "which day “after the launch”" in proposal.text
    assert "Tom Okafor: Fine & done" in json.loads(model.asked("meeting")[-1].last)["text"]
    assert proposal.facts == {} and not model.asked("letter") and not model.asked()

    recorded = await team.press("Record them", "Sarah")
    assert sorted(recorded.places, key=str) == sorted([ROOM, *OWNERS], key=str)
    assert not (await team.wait(hours=1))["sent"]
    listed = (await team("/todo", "Mia", room="family")).text
    assert has_everything(listed) and "call Zanzibar (after the launch)" in listed and "(due Fri 12 Mar;" in listed

    assert (await team("/undo", "Sarah", room="family")).places == [ROOM]
    assert "Nobody here has anything open" in (await team("/todo", "Mia", room="family")).text
    assert "no decisions" in (await team("/decisions", "Mia", room="family")).text


@pytest.mark.parametrize("text", [VTT, VTT.replace("<v ", "<v\N{NO-BREAK SPACE}"), SRT])
def test_subtitles_are_read_as_who_said_what(text):
    pieces = read("call.txt", text.encode(), 10, 10**6)[2]
    assert "".join(words for _, _, words in pieces).strip() == TEXT and pieces[0][1] == "0:00:00"


def test_only_a_text_that_may_be_a_transcript_costs_a_call():
    def may_be(text):
        return may_be_transcript(Transcript(text, "", None, []))

    assert may_be("[00:01] 李雷：我来写\n[00:02] 韩梅梅：好\n[00:03] 李雷：周五前")
    assert may_be("Ana  0:03\nHello\nBo  0:09\nHi\nAna  0:12\nShall we start?")
    assert not may_be("Dear parents,\nDate: 3 May\nPlace: the zoo\nYours, the school")


async def test_a_private_transcript_goes_to_a_room_by_a_press_and_is_erased_whole(team, everything_stored):
    proposal = await team(TEXT, "Sarah", id="1")
    assert proposal.buttons == ["Record in family", "Only mine, in private", "Cancel"]
    mine = await team.press("Only mine, in private", "Sarah")
    assert mine.places == [("Sarah", None)] and "Actions: 1" in mine.text and "book the van" in mine.text
    await team(user="Sarah", delete="1")
    for id in ("2", "3"):
        await team(TEXT, "Sarah", id=id)
        assert "Zed: send the contract" in (await team.press("Record in family", "Sarah")).text
    assert (await team("/todo", "Mia", room="family")).text.count("•") == 6
    for id in ("2", "3"):
        await team(user="Sarah", delete=id)
    assert "zanzibar" not in (await everything_stored()).lower()


async def test_in_a_moderated_room_a_members_transcript_leaves_the_decisions_to_the_admins(team):
    await team("/moderate on", "Sarah", room="family")
    await team(TEXT, "Tom", room="family")
    recorded = await team.press("Record them", "Tom")
    [in_room] = [each["text"] for each in recorded["sent"] if each["room"]]
    assert "Actions: 6. Decisions: 0." in in_room and "the town hall" in in_room
    assert "no decisions" in (await team("/decisions", "Mia", room="family")).text


async def test_the_model_can_ask_for_a_saved_transcripts_actions(team, model, tmp_path):
    model.structured["meeting"] = NOTES | {"is_meeting": False}
    await team(user="Sarah", room="family", **message("srt", tmp_path))
    model.chat = [call("record_meeting", more=False)]
    proposal = await team("note the actions from that", "Sarah", room="family")
    assert proposal.places == [ROOM] and has_everything(proposal.text)
    await team("yes", "Sarah", room="family")
    assert has_everything((await team("/todo", "Mia", room="family")).text)


async def test_six_calls_give_one_confirmation_that_names_what_was_not_clear(team, model):
    model.chat = [
        reduce(
            add,
            (
                call(
                    "change_commitment",
                    action="add",
                    task=each["task"],
                    owner=each["owner"].split()[0],
                    more=False,
                    due=each.get("due") or each.get("due_words", ""),
                )
                for each in ACTIONS
            ),
        )
    ]
    confirmed = await team("note those six", "Sarah", room="family")
    assert confirmed.places == [ROOM] and has_everything(confirmed.text)
    assert "I know of no Zed" in confirmed.text and "which day “after the launch”" in confirmed.text
    assert sorted((await team.wait(hours=1)).places) == OWNERS
    await team("/undo", "Sarah", room="family")
    assert "Nobody here has anything open" in (await team("/todo", "Mia", room="family")).text


async def test_several_changes_to_one_persons_tasks_give_them_one_notice(team, model):
    for task in ("dust", "mow", "ölen"):
        await team(f"/todo add {task}", "Tom", room="family")
    model.chat = [
        call("change_commitment", action="drop", task="dust", more=False)
        + call("change_commitment", action="move", task="mow", due="Friday", more=False)
        + call("change_commitment", action="drop", task="ölen", more=False)
    ]
    changed = await team("drop the dusting and the oiling, and move the mowing to Friday", "Sarah", room="family")
    assert {each["user"]: each["buttons"] for each in changed["sent"]} == {
        "Sarah": ["Undo (1)", "Undo (2)"],
        "Tom": ["Undo (1)", "Undo (2)", "Undo (3)"],
    }
    assert len(changed["sent"]) == 2
    await team.press("Undo (3)", "Tom")
    assert (await team("/todo", "Mia", room="family")).text == "• Tom: mow (due Fri 12 Mar)\n• Tom: ölen"


async def test_an_owner_is_asked_once_about_all_that_was_overheard_or_added_at_about_one_time(team, model):
    tasks = [f"paint room {number}" for number in range(10)]
    for some in (tasks[:6], tasks[6:]):
        tracks_once(
            model,
            lambda request, some=some: {
                "commitments": [{"lines": [new_lines(request)[-1][0]], "task": task, "owner": "Tom"} for task in some]
            },
        )
        later = team.clock.now() + timedelta(seconds=20)
        assert not (await team(f"Tom will {', '.join(some)}", "Sarah", room="family", addressed=False, at=later))[
            "sent"
        ]
    asked = await team.wait("Tom", hours=1)
    assert asked.places == [("Tom", None)] and all(task in asked.text for task in tasks)
    assert (await team.press("I'll do them all", "Tom")).places == [("Tom", None)]
    assert "waiting" not in (await team("/todo", "Mia", room="family")).text


async def test_an_overheard_action_keeps_an_unclear_date_and_an_outsiders_name(team, model):
    news = {"task": "send the contract", "owner": "Zed", "due": "after the launch"}
    tracks_once(model, lambda request: {"commitments": [news | {"lines": [new_lines(request)[-1][0]]}]})
    await team("Zed will send the contract after the launch", "Sarah", room="family", addressed=False)
    assert "Zed: send the contract (after the launch)" in (await team("/todo zed", "Mia", room="family")).text


async def test_with_no_model_one_command_adds_a_line_for_each_owner(home):
    lines = "- Tom: book the van by Friday\n- Tom: order the Stühle\n- Mia：写测试计划\n- Zed: send the contract"
    added = await home(f"/todo add\n{lines}", "Sarah", room="family")
    assert sorted(added.places, key=str) == sorted([ROOM, *OWNERS], key=str)
    assert "Tom: book the van (due Fri 12 Mar" in added.text and "not a member" in added.text
    await home("/undo", "Sarah", room="family")
    assert "Nobody here has anything open" in (await home("/todo", "Mia", room="family")).text


async def test_deleting_a_transcript_brings_back_what_it_had_changed(team):
    await team("/todo add book the van by Monday", "Tom", room="family")
    await team("/decisions add venue: the barn", "Tom", room="family")
    await team(TEXT, "Sarah", room="family", id="call")
    await team.press("Record them", "Sarah")
    await team(user="Sarah", room="family", delete="call")
    assert "book the van (due Mon 15 Mar)" in (await team("/todo", "Mia", room="family")).text
    assert "venue: the barn" in (await team("/decisions", "Mia", room="family")).text


async def test_in_private_several_lines_can_be_ones_own(home):
    await home("/todo add me: Steuer\nme: 报销", "Tom")
    listed = (await home("/todo", "Tom")).text
    assert "Steuer" in listed and "报销" in listed
