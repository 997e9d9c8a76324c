"""It is Wednesday 10 March 2027, 14:20 in Lisbon."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from adapters.common.inbound import as_forwarded
from bot.features.letters.lines import as_event, is_past
from bot.features.letters.sentences import lines_in

NOW = datetime(2027, 3, 10, 14, tzinfo=ZoneInfo("Europe/Lisbon"))
LETTER = "Hello,\nSports day is on 12 May at 9:30.\nPay £8 for Zoë's Ausflug by 19 March.\nThe disco is on 2 June."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Vet\nOpen Mon-Fri 9:00-17:00\nTue, Apr 6th 2:15pm", ["event Vet 2027-04-06 14:15:00"]),
        ("Clinic\nIssued 02/01/2027\nNext visit 23/03/2027 at 08:40", ["event Next visit 2027-03-23 08:40:00"]),
        ("Eye test\n14April2027", ["event Eye test 2027-04-14"]),
        ("口腔医院复诊卡\n2027年4月14日 下午3点", ["event 口腔医院复诊卡 2027-04-14 15:00:00"]),
        ("请于4月9日前缴纳费用120元。", ["payment 缴纳费用120元 2027-04-09"]),
        ("Please pay £12.50 by Friday 19 March.", ["payment Please pay £12.50 2027-03-19"]),
        ("Parents' evening: 5 May, 16:00-19:00.", ["event Parents' evening 2027-05-05 16:00:00"]),
        ("The book fair runs 12-14 April.", ["event The book fair runs 2027-04-12"]),
        ("4 March 2027\nBring wellies on Friday next week.", ["event Bring wellies 2027-03-12"]),
        ("Receipt\n3 March 2027 12:01\nTotal 14.50", []),
        ("Thanks for coming on 3 March. Photos are on 31 April. See 3.4 and 1.2 for 2/3 of it.", []),
    ],
)
def test_the_grammar_proposes_the_dates_that_are_to_come(text, expected):
    found = [(line.kind, as_event(line, NOW)) for line in lines_in(text, NOW, "GB")]
    assert [f"{kind} {event.title} {event.start}" for kind, event in found if not is_past(event, NOW)] == expected


async def test_lines_are_dropped_in_words_and_a_like_title_only_makes_the_card_ask(offline, file):
    [card] = (await offline(file=file(LETTER)))["sent"]
    assert "Saved “letter.txt”" in card["text"] and "without a model" in card["text"]
    assert "no line 7" in (await offline("/plan drop 7")).text
    assert (await offline("drop 1 and 3")).buttons == ["Add all", "Keep 1", "Drop 2", "Keep 3"]
    await offline("/plan keep 1")
    report = await offline("add all")
    assert report.text.count("Added.") == 2 and list(report.reminders.values()) == [["2027-03-18T18:00"]]
    again = await offline("/plan letter")
    assert "1. 📅 The disco" in again.text and "has 2 more" in again.text

    await offline("/plan Sports day has moved from 12 May to 19 May. Sports kit sale on 20 May.")
    assert "Wed, 12 May 2027 09:30 → Wed, 19 May 2027 09:30" in (await offline.press("Add all")).text
    assert "line 2" in (await offline.press("Change that event")).text
    text = (await offline.press("Add as new")).text
    assert "Changed. Sports day: Wed, 19 May 2027 09:30" in text and "Added. Sports kit sale" in text

    await offline(as_forwarded("Pay £8 for the Ausflug by 26 March."), id="later")
    await offline(as_forwarded("The quiz is on 9 June."))
    await offline("/plan", reply_to="later")
    await offline.press("Add all")
    assert list((await offline.press("Change that event")).reminders.values()) == [["2027-03-25T18:00"]]


async def test_a_long_card_fits_every_platforms_buttons_and_says_what_it_left_out(offline):
    report = await offline("/plan " + "\n".join(f"Club{n} meets on {n % 28 + 1} June." for n in range(43)))
    assert len(report.buttons) == 17 and "so 3 more are left out" in report.text
    await offline.press("Lines 16–30")
    assert "20. Dropped" in (await offline.press("Drop 20")).text


async def test_in_a_moderated_room_a_card_is_its_senders_and_the_admins(offline):
    await offline.room("club", "sarah", "jonas", "eve", admins=["sarah"])
    await offline("/moderate on", "sarah", room="club")
    await offline(as_forwarded(LETTER), "jonas", room="club")
    assert "moderated" in (await offline(user="eve", room="club", press="Add all")).text
    assert (await offline(user="sarah", room="club", press="Add all")).text.count("Added.") == 3


async def test_erasing_a_letter_takes_its_card_and_only_the_events_that_the_preview_names(
    offline, file, everything_stored
):
    await offline.room("family", "sarah", "jonas")
    await offline(user="sarah", file=file(LETTER))
    await offline.press("Add all", "sarah")
    await offline("/documents letter", "sarah")
    await offline(user="sarah", press=0)
    assert (await offline("/event", "sarah")).text.count(" 2027") == 3
    assert "Pay £8 for Zoë's Ausflug: Fri, 19 Mar" in (await offline("/forget Ausflug", "sarah")).text
    assert (await offline.press("Forget", "sarah")).reminders == {}
    assert (await offline("/event", "sarah")).text.count(" 2027") == 2

    await offline(as_forwarded("Pay £5 for the Zirkus by 20 March. Museum on 21 March."), "sarah", room="family")
    await offline(user="jonas", room="family", press="Add all")
    await offline(as_forwarded("The Zirkus is on 3 July."), "sarah")
    await offline("/forget Zirkus", "sarah")
    await offline.press("Forget", "sarah")
    listed = (await offline("/event", "jonas", room="family")).text
    assert "Museum" in listed and "20 Mar" in listed
    stored = str(await everything_stored())
    assert "Zirkus" not in stored and "Ausflug" not in stored
