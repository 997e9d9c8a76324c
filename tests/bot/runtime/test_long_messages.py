"""The model is shown the part of a long message that was asked about, wherever the message is cut."""

import pytest

from memory.text.relevant_part import relevant_part
from tests.talking import use_tool

FILLER = " ".join(f"On day {day} of the trip we walked along the coast and took photographs." for day in range(1, 25))
MIDDLE = "The landlord will give the deposit of 850 pounds back in June."
LONG = f"Some notes from our holiday. {FILLER} {MIDDLE} {FILLER}"


@pytest.mark.parametrize(
    ("text", "query", "wanted"),
    [
        (LONG, "what about the deposit for the trip along the coast?", MIDDLE),
        (LONG.replace(".", ""), "deposit", "deposit of 850 pounds"),
        (f"{FILLER} Mum lands at noon. {FILLER}", "when does my mother come?", "Mum lands at noon."),
        ("今天天气很好。" * 60 + "押金是八百元。" + "我们去散步了。" * 60, "押金多少？", "押金是八百元。"),
    ],
    ids=["a rare word beats common ones", "no sentences", "another form", "no spaces"],
)
def test_the_part_with_the_answer_is_kept(text, query, wanted):
    part = relevant_part(text, query, 130)
    assert wanted in part
    assert len(part) <= 132


async def test_the_middle_of_a_long_message_is_shown_in_the_window_later_and_by_tools(talk, model):
    await talk(LONG)
    said_at = talk.clock.now()
    await talk("hm")
    await talk("When is the deposit returned?")
    assert MIDDLE in model.asked()[-1].text

    for number in range(13):
        await talk(f"counting sheep, now at {number}")
    await talk("Wann zahlt der Vermieter die Kaution zurück?")
    assert MIDDLE in model.asked()[-1].text

    assert MIDDLE in (await talk("/recall deposit")).text
    assert MIDDLE in (await use_tool(talk, model, "search_memory", query="deposit"))[1]
    await talk.wait(minutes=5)
    assert MIDDLE in (await use_tool(talk, model, "read_chat", around=f"{said_at:%FT%H:%M%z}"))[1]
