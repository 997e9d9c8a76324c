"""An exact match is acted on at once. A near one gets a question."""

from bot.core import ChatCommand, Choice, Plugin, Question, say
from bot.core.registry import PluginRegistry
from bot.features.lists.models import ChangeOneList
from tests.stand_ins.model import call


def passed_on(report):
    return {
        each["user"]: each["text"].partition("“")[2].partition("”")[0]
        for each in report["sent"]
        if each["user"] != "Sarah"
    }


async def test_a_tick_takes_its_own_item_and_a_near_name_is_asked_about(offline):
    await offline("/language english")
    await offline("/list shopping: add milk, oat milk, vitamin D, 和牛, 牛奶")
    await offline("/list shopping")
    assert (await offline.press("✓ milk")).text == "Ticked off shopping: milk"
    assert "already ticked off" in (await offline.press("✓ milk")).text
    assert (await offline("/list shopping: done vitamin A")).buttons == ["Yes", "Cancel"]
    assert (await offline("yes")).text == "Ticked off shopping: vitamin D"
    assert (await offline("/list shopping: done 酸牛奶")).buttons == ["Yes", "Cancel"]
    assert (await offline("/list shopping")).buttons == ["✓ oat milk", "✓ 和牛", "✓ 牛奶"]

    async def as_released(turn, _):
        say(
            turn,
            Question(
                "Old",
                choices=[Choice("✓ milk", ChangeOneList(room=None, name="shopping", action="remove", texts=["milk"]))],
            ),
        )

    offline.kith.get(PluginRegistry).add(Plugin(commands=[ChatCommand("old", as_released)]))
    await offline("/old")
    assert (await offline.press("✓ milk")).buttons == ["Yes", "Cancel"]
    assert (await offline("/list done the oat milk")).text == "Ticked off shopping: oat milk"


async def test_a_list_with_a_like_name_is_not_changed_unasked(offline):
    await offline("/list christmas shopping: add tinsel")
    assert (await offline("/list shopping: clear")).buttons == ["christmas shopping", "Cancel"]
    assert (await offline("/list shopping: add eggs")).buttons == ["New list: shopping", "christmas shopping", "Cancel"]
    assert (await offline.press("New list: shopping")).text == "Added to shopping: eggs"
    assert (await offline("/list Shopping list: add jam")).text == "Added to shopping: jam"


async def test_names_joined_in_any_language_are_asked_about(start):
    home = await start(model="none")
    for name in ("Sarah", "Tom", "Mia", "Daniela", "Иван", "Ольга", "小明", "小红", "منى", "علي"):
        await home("/help", name, room="family")
    for typed, names, text in [
        ("/tell Tom und Mia ich komme später", ["Tom", "Mia"], "ich komme später"),
        ("/ask Tom, Mia y Daniela ¿cenamos?", ["Tom", "Mia", "Daniela"], "¿cenamos?"),
        ("/tell Иван и Ольга: привет", ["Иван", "Ольга"], "привет"),
        ("/tell 小明与小红我晚点到", ["小明", "小红"], "我晚点到"),
        ("/tell علي ومنى سأتأخر", ["علي", "منى"], "سأتأخر"),
        ("/tell Daniel hello", ["Daniela"], "hello"),
    ]:
        asked = await home(typed, "Sarah")
        assert passed_on(asked) == {}, typed
        assert passed_on(await home.press(asked.buttons[0], "Sarah")) == dict.fromkeys(names, text), typed
    await home("/tell Tom ask Mia about it", "Sarah")
    assert passed_on(await home.press("2", "Sarah")) == {"Tom": "ask Mia about it"}
    assert passed_on(await home("/tell Tom: ask Mia about it", "Sarah")) == {"Tom": "ask Mia about it"}
    assert passed_on(await home("/tell Ольга hi", "Sarah")) == {"Ольга": "hi"}

    for typed, names in [("Tom und Mia at 5 to feed the cat", {"Tom", "Mia"}), ("Иван at 6 to pack", {"Иван"})]:
        assert (await home(f"/remind {typed}", "Sarah")).buttons == ["1", "2", "Cancel"]
        told = await home.press("1", "Sarah")
        assert set(passed_on(told)) == names and "und" not in told.text
    assert set(told.reminders) == {"feed the cat", "pack"}


async def test_no_word_of_a_message_is_taken_for_part_of_a_rooms_name(home):
    assert passed_on(await home("/tell family I am late", "Sarah")) == {"Tom": "I am late", "Mia": "I am late"}


async def test_a_models_unclear_names_are_asked_about_or_handed_back(home_with_model, model):
    model.chat = [call("pass_on", who="Tom und Mia", text="Essen ist fertig", more=False)]
    assert passed_on(await home_with_model("sag Tom und Mia: Essen ist fertig", "Sarah")) == {}
    assert set(passed_on(await home_with_model.press("Yes", "Sarah"))) == {"Tom", "Mia"}
    model.chat = [call("set_reminder", who="Tom und Mia", what="Müll", when="at 5", more=False), "Wen?"]
    await home_with_model("erinnere Tom und Mia um 5 an den Müll", "Sarah")
    assert "They may mean: Tom, Mia" in model.asked()[-1].last


async def test_a_reminder_is_changed_or_timed_only_by_an_exact_match(offline):
    await offline("/remind at 5 call Daniela")
    await offline("/remind at 6 купить молоко")
    assert len((await offline("/reminders cancel call Daniel")).reminders) == 2
    assert list((await offline.press("Yes")).reminders) == ["купить молоко"]
    assert (await offline("/reminders cancel малоко")).buttons == ["Yes", "Cancel"]
    assert (await offline("/reminders cancel молоко")).reminders == {}

    await offline("/remember Mia's dentist appointment is on Friday at 3pm")
    await offline("/remember Tom's dentist appointment is on Monday at 11am")
    asked = await offline("/remind me an hour before the dentist to floss")
    assert asked.reminders == {}
    assert (await offline.press("1" if "1. Tom" in asked.text else "2")).reminders == {"floss": ["2027-03-15T10:00"]}
    assert (await offline("/remind me an hour before the vet appointment to leave")).reminders.keys() == {"floss"}


async def test_a_commitment_or_a_decision_is_changed_only_by_an_exact_match(home):
    async def say(text):
        return await home(text, "Sarah", room="family")

    await say("/todo add pay invoice 1041")
    await say("/todo add 预订会议室")
    assert (await say("/todo move pay invoice 1042 to Friday")).buttons == ["Yes", "Cancel"]
    assert "pay invoice 1041 (due Fri 12 Mar)" in (await home.press("Yes", "Sarah")).text
    assert "预订会议室" in (await say("/todo done 会议室")).text
    await say("/decisions add plan B: take the train")
    assert (await say("/decisions drop plan A")).buttons == ["Yes", "Cancel"]
    await home.press("Yes", "Sarah")
    assert "train" not in (await say("/decisions")).text


async def test_a_document_a_watch_or_a_page_is_changed_only_by_an_exact_match(offline, tmp_path):
    for name, text in {"lease 2026.txt": "The rent is 900.", "договор.txt": "Залог 500 евро."}.items():
        (file := tmp_path / name).write_text(text)
        await offline("/watch", file=file)
    await offline("/wiki note Trip 2026 plan: by car")
    await offline("/wiki note Trip 2026 plan: by train")
    for typed, outcome in [
        ("/watch stop lease 2027", "lease 2026.txt"),
        ("/watch stop дагавор.txt", "договор.txt"),
        ("/watch lease 2027", "lease 2026.txt"),
        ("/diff lease 2027", "only one version"),
        ("/documents move lease 2027 to Home", "Home"),
        ("/wiki Trip 2027 plan", "by train"),
        ("/wiki revert Trip 2027 plan", "is back as it was"),
    ]:
        assert (await offline(typed)).buttons == ["Yes", "Cancel"], typed
        assert outcome in (await offline.press("Yes")).text, typed
    assert "Залог" in (await offline("/documents договор")).text


async def test_a_catch_up_leaves_out_no_line_for_its_wording_alone(home):
    lines = ["No school tomorrow", "OK, трубу прорвало", "I'm not well"]
    for said in lines:
        await home(said, "Tom", room="family", addressed=False)
    told = (await home("/catchup", "Sarah")).text
    assert "No school tomorrow" in told and "трубу прорвало" in told and "not well" in told


async def test_a_comma_in_a_number_or_in_brackets_ends_no_item(offline):
    await offline("/list shopping: add 1,5 l water, 2 eggs,milk (oat, 1 l)，米")
    assert (await offline("/list shopping")).buttons == ["✓ 1,5 l water", "✓ 2 eggs", "✓ milk (oat, 1 l)", "✓ 米"]
