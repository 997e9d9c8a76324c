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
    home.left.add("Tom")
    assert "no longer in" in (await home.press("✓ milk", "Tom")).text
    assert "no lists here" in (await home("/list shopping", "Tom")).text
    assert "milk" in (await home("/list shopping", "Mia")).text


async def test_a_model_cannot_move_private_words_to_a_rooms_list_unasked(home_with_model, model):
    await home_with_model("/list shopping: add milk", "Sarah", room="family")
    model.chat = [call("change_list", action="add", items=["cake for the surprise"], name="shopping", more=False)]
    assert (await home_with_model("add what I need to the shopping list", "Sarah")).buttons == ["Approve", "Decline"]
