import pytest

from bot.features.lists.models import ListItem
from bot.features.lists.repository import ListRepository
from tests.stand_ins.model import call


async def test_a_member_reads_changes_and_ticks_the_rooms_list_from_private(home):
    await home("/list shopping: add milk, eggs", "Sarah", room="family")
    added = await home("put beer on the shopping list", "Tom")
    assert (added.text, added.places) == ("Added to shopping, the list of family: beer", [("Tom", None)])
    assert (await home("whats on the shopping list", "Tom")).buttons == ["✓ milk", "✓ eggs", "✓ beer"]
    for item in ("milk", "eggs", "beer"):
        assert (await home.press(f"✓ {item}", "Tom")).text == f"Ticked off shopping, the list of family: {item}"
    assert "the list of family" in (await home("add tea to the shopping list", "Mia")).text
    await home("/list shopping", "Sarah", room="family")
    assert (await home.press("✓ tea", "Tom")).places == [("Tom", "family")]


async def test_where_two_lists_fit_kith_asks_and_my_list_is_never_a_rooms_unasked(home):
    await home("/list shopping: add milk", "Sarah", room="family")
    assert (await home("put balloons on my shopping list", "Sarah")).buttons == ["My own", "family"]
    assert "your own list" in (await home.press("My own", "Sarah")).text
    assert (await home("add cake to the shopping list", "Sarah")).buttons == ["My own", "family"]
    assert "the list of family" in (await home("/list family shopping: add jam", "Sarah")).text
    shown = (await home("/list", "Tom")).text
    assert "jam" in shown and "balloons" not in shown and "cake" not in shown


async def test_someone_who_has_left_loses_the_list_and_its_buttons(home):
    await home("/list shopping: add milk", "Sarah", room="family")
    await home("/list shopping", "Tom")
    await home.invite_everyone()
    home.left.add("Tom")
    assert "no longer in" in (await home.press("✓ milk", "Tom")).text
    assert "no lists here" in (await home("/list shopping", "Tom")).text
    assert "milk" in (await home("/list shopping", "Mia")).text


async def test_a_model_cannot_move_private_words_to_a_rooms_list_unasked(home_with_model, model):
    await home_with_model("/list shopping: add milk", "Sarah", room="family")
    model.chat = [call("change_list", action="add", items=["cake for the surprise"], name="shopping", more=False)]
    assert (await home_with_model("add what I need to the shopping list", "Sarah")).buttons == ["Approve", "Decline"]


async def test_words_tick_off_only_the_item_whose_whole_text_they_are(home):
    pairs = {"milk": "oat milk", "Käse": "Käsekuchen", "牛奶": "酸牛奶", "молоко": "овсяное молоко"}
    await home(f"/list shopping: add {', '.join([*pairs, *pairs.values()])}", "Sarah", room="family")
    for item in pairs:
        assert (await home(f"/list shopping: done {item.upper()}", "Tom", room="family")).text.endswith(item)
        again = await home(f"/list shopping: done {item}", "Mia", room="family")
        assert "ticked off already" in again.text or "已经划掉" in again.text
    assert (await home("/list shopping", "Tom")).buttons == [f"✓ {item}" for item in pairs.values()]


async def test_a_room_cannot_change_a_list_from_outside_it(home_with_model, model):
    home = home_with_model
    await home("/list shopping: add milk", "Sarah", room="family")
    await home("/help", "Sarah", room="家庭")
    await home("/language english", "Sarah")
    model.chat = [call("change_list", action="add", items=["jam"], name="shopping", whose="family", more=False)]
    for said in (
        "jam for the family",
        "/list family shopping: add jam",
        "/list my shopping: add jam",
        "/list 家庭的food: add jam",
    ):
        assert "only this room's lists" in (await home(said, "Sarah", room="parents")).text, said
    assert "jam" not in (await home("/list", "Sarah")).text
    assert (await home("/list family shopping: add jam", "Sarah", room="family")).text == "Added to shopping: jam"


async def test_a_rooms_name_of_several_words_is_told_from_a_lists(home):
    await home("/help", "Sarah", room="Book club")
    assert (await home("/list book club reading: add Emma", "Sarah")).text.startswith("Added to reading, the list of B")
    asked = await home("/list book ideas: add a memoir", "Sarah")
    assert asked.buttons == ["New list: ideas (Book club)", "New list: book ideas", "Cancel"]


@pytest.mark.parametrize(("first", "second"), [("Packing", "packing"), ("STRASSE", "straße"), ("ΨΩΝΙΕΣ", "ψωνιες")])
async def test_lists_that_were_stored_under_two_spellings_are_one(offline, first, second):
    await offline("/help")
    for name, text in [(first, "tent"), (second, "map"), (second, "tent")]:
        item = ListItem(person=(await offline.person()).id, room=None, name=name, text=text)
        await offline.kith.get(ListRepository).save(item)
    assert (await offline(f"/list {second}: add rope")).text == f"Added to {first}: rope"
    assert (await offline(f"/list {second}")).buttons == ["✓ tent", "✓ map", "✓ tent", "✓ rope"]
    await offline(f"/list {second}: clear")
    assert "no lists here" in (await offline("/list")).text


async def test_a_list_says_what_does_not_fit(offline):
    assert "added nothing" in (await offline(f"/list notes: add {'x' * 1001}")).text
    assert "added nothing" in (await offline(f"/list {'n' * 41}: add tea")).text
    assert (await offline("/list add call mum at 10:30")).text == "Added to to-do: call mum at 10:30"
    assert "“jam” is not on" in (await offline("/list done call mum at 10:30, jam")).text
    await offline(f"/list many: add {', '.join(map(str, range(25)))}")
    assert "The first 20 have buttons" in (await offline("/list many")).text


async def test_the_first_of_many_rooms_is_still_there_in_private(offline):
    await offline("/list shopping: add Marmelade", room="first")
    await offline("/remember The gate code word is Kiebitz", user="bo", room="first")
    for number in range(11):
        await offline("/help", room=f"room{number}")

    assert "Marmelade" in (await offline("/list shopping")).text
    assert "Kiebitz" in (await offline("/recall gate code word")).text
