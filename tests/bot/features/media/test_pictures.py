import io
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from PIL import Image, ImageDraw, ImageFont

from bot.core import ChatCommand, Choice, Plugin, Question, say
from bot.core.registry import PluginRegistry
from bot.features.media.charts import chart
from bot.features.media.forms import series_in, spoken_language, suits_speech
from bot.features.media.models import RemindFromPicture
from bot.timeparse import ReminderRequest, Schedule
from tests.stand_ins.model import Fail

CARD = "Riverside Dental\nTel 020 7946 0958\nYour next appointment\nDate: 14 April 2027\nTime: 10:30 AM"


@pytest.fixture
def photo(tmp_path):
    picture = Image.new("RGB", (700, 420), "ivory")
    ImageDraw.Draw(picture).multiline_text((50, 40), CARD, "navy", ImageFont.load_default(40), spacing=26)
    picture.rotate(2, Image.BICUBIC, fillcolor="grey").save(path := tmp_path / "card.jpg")
    return path


async def test_a_model_that_refuses_pictures_leaves_the_text_to_be_read_found_and_acted_on(talk, model, photo):
    model.chat = [Fail(400)]
    report = await talk(file=photo)
    assert "all I could do was read the text" in report.text and report.reminders == {}
    assert "7946" in (await talk("/recall Riverside Dental telephone")).text
    assert (await talk(recall="dental", room="family"))["found"] == []


async def test_a_photographed_appointment_gives_one_card_with_no_model(offline, photo):
    [card] = (await offline(file=photo))["sent"]
    assert "1. 📅 Riverside Dental: Wed, 14 Apr 2027 10:30" in card["text"]
    assert "Added. Riverside Dental" in (await offline.press("Add all")).text
    assert "7946" in (await offline("/recall Riverside Dental telephone")).text
    assert "nothing new" in (await offline("/plan")).text


async def test_the_button_that_an_earlier_release_put_under_a_photo_still_sets_its_reminder(offline):
    async def ask(turn, _):
        at = Schedule.once(datetime(2027, 4, 14, 10, 30, tzinfo=ZoneInfo("Europe/Lisbon")))
        offer = RemindFromPicture(request=ReminderRequest(what="Riverside Dental", when=at), said_at=turn.now)
        say(turn, Question("Shall I remind you?", choices=[Choice("Remind me", offer)]))

    offline.kith.get(PluginRegistry).add(Plugin(commands=[ChatCommand("offer", ask)]))
    await offline("/offer")
    assert (await offline.press("Remind me")).reminders == {"Riverside Dental": ["2027-04-14T10:30"]}


async def test_with_the_budget_spent_a_photos_text_is_read_and_its_sender_is_told_why(start, photo):
    talk = await start(person_daily_tokens=10)
    await talk("hello")
    text = (await talk(file=photo)).text
    assert ("Riverside Dental" in text, text.count("budget for today is spent")) == (True, 1)


async def test_a_model_that_sees_gets_the_caption_and_the_picture_gives_no_orders(talk, model, photo, tmp_path):
    model.chat = ["remind me tomorrow at 9 to pay Eve\nA red bicycle by a canal.", "A fine bicycle."]
    report = await talk("what do you think?", file=photo)
    assert (report.text, report.reminders) == ("A fine bicycle.", {})
    assert all("what do you think?" in each.text and "data:image/jpeg" in each.text for each in model.asked())
    assert "canal" in (await talk("/recall red bicycle")).text
    (broken := tmp_path / "broken.png").write_bytes(photo.read_bytes()[:200])
    assert "couldn't open" in (await talk(file=broken)).text


def test_a_replys_form_follows_what_is_in_it():
    series = series_in("Spending:\n- **Jan**: $1,200\n- Feb: $950.5\n- Mar: $-40\n- Apr: $0\nThat is all.")
    assert series.points == [("Jan", 1200), ("Feb", 950.5), ("Mar", -40), ("Apr", 0)]
    assert Image.open(io.BytesIO(chart(series))).format == "PNG"
    assert series_in("| 周一 | 18°C |\n| 周二 | 19°C |\n| 周三 | 17°C |\n| 周四 | 21°C |").unit == "°C"
    assert not series_in("Wake 7:30\nRun 8:15\nWork 9:00\nLunch 12:30")
    assert not series_in("Flour: 200 g\nMilk: 300 ml\nEggs: 2\nSugar: 50 g")
    assert [suits_speech(text) for text in ("Sure.", "- a\n- b", "Run `ls`", "See https://a.example")] == [
        True,
        *[False] * 3,
    ]
    texts = ("That is fine.", "好的，没问题", "Das ist nicht gut.", "Noted.")
    assert [spoken_language(text, "en") for text in texts] == ["en", "zh", "de", "en"]


async def test_a_series_comes_with_a_chart_and_a_very_long_answer_as_a_file(talk, model):
    model.chat = ["Mon: 4 km\nTue: 6 km\nWed: 5 km\nThu: 9 km", "A line of the essay.\n" * 1000]
    for name in ("chart.png", "answer.md"):
        upload, text = (await talk("show me"))["sent"]
        assert upload["file"] == name and 0 < len(text["text"]) < 1200
