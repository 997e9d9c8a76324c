import json

import pytest

from bot.core import ToolFailed
from bot.features.calculator.service import calculate
from tests.stand_ins.model import call
from tests.talking import judges, learns


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("round(84.5 / 3, 2)", "28.17"),
        ("2^10", "1024"),
        ('date("2027-01-31") + months(1)', "Sunday 2027-02-28"),
        ('date("2027-05-01") - date("2027-03-10")', "52 days"),
    ],
)
def test_arithmetic_is_exact(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    "expression", ["1/0", "9**9**9", "print(1)", "'a' * 9", "(1).real", "days(9**99999)", "", "date(3)"]
)
def test_anything_else_is_refused(expression):
    with pytest.raises(ToolFailed):
        calculate(expression)


async def test_a_rooms_list_is_shared_and_a_private_one_is_not(talk, model):
    await talk("/list add see the therapist")
    await talk("/list shopping: add milk, eggs", room="family")
    model.chat = [call("change_list", action="remove", items=["Eggs"], name="Shopping") + call("show_lists"), ""]
    assert (await talk("got the eggs", "bo", room="family")).text == "Ticked off shopping: eggs"
    assert json.loads(model.asked()[-1].last)["items"] == [{"list": "shopping", "room": "family", "item": "milk"}]
    mine, ours = "to-do, your own list\n\n• see the therapist", "shopping, the list of family\n\n• milk"
    assert (await talk("/list")).text == f"{mine}\n\n{ours}"
    assert "therapist" not in (await talk("/list", room="family")).text


async def test_the_past_can_be_asked_about(talk, model):
    learns(model)
    judges(model, "replaces", "Leeds")
    await talk("I live in Leeds.")
    await talk("I live in Porto now.", at="2027-09-01T12:00:00Z")
    model.chat = [call("search_memory", query="home", as_of="2027-03-20"), "Leeds."]
    await talk("where did I live last March?")
    assert model.asked()[-1].last == "- [2027-03-10 to 2027-09-01, from ana] I live in Leeds."


async def test_lists_are_kept_in_plain_language_with_no_model(offline):
    await offline("remind me tomorrow at 9 to buy 大米")
    for text, answer in [
        ("add milk, eggs and brown bread to the shopping list", "Added to shopping: milk, eggs, brown bread"),
        ("put wash and dry the car on my todo list", "Added to to-do: wash and dry the car"),
        ("remove eggs from the shopping list", "Ticked off shopping: eggs"),
        ("got the milk", "Ticked off shopping: milk"),
        ("I got a raise", "I've kept your message"),
        ("what's on the shopping list?", "shopping\n\n• brown bread"),
        ("mark wash the car as done", "“wash the car” is not on to-do"),
        ("yes", "Ticked off to-do: wash and dry the car"),
        ("clear the shopping list", "Ticked off shopping: brown bread"),
        ("/list addresses", "There are no lists here"),
        ("购物清单加上酱油、大米和鸡蛋", "已加入“购物”：酱油, 大米, 鸡蛋"),
        ("把大米从购物清单删掉", "已从“购物”划掉：大米"),
    ]:
        assert (await offline(text)).text.startswith(answer), text
