"""A backup from the first release. Every later one must open it whole, so it is never made again."""

from pathlib import Path

from bot.core import FORMAT
from bot.infra.backup import restore
from memory import FORMAT as MEMORY_FORMAT

FIRST_RELEASE = Path(__file__).parents[1] / "fixtures" / "format-1.zip"


async def test_what_the_first_release_stored_still_works(start, store, model):
    await restore(store, FIRST_RELEASE, [FORMAT, MEMORY_FORMAT], replace=True)
    talk = await start(timezone=None)

    report = await talk("/history kids", at="2027-04-02T07:00:00Z")
    assert report.facts == {
        "I have two kids.": "replaced",
        "I have three kids now.": "current",
        "I am vegan.": "current",
    }
    assert "“I have two kids.”" in report.text
    assert (await talk(at="2027-04-02T08:00:00Z")).text == "⏰ water the plants"
    assert "book a hotel (waiting for you)" in (await talk("/tasks")).text
    assert (await talk.press("Go on")).text == "Which city?"
    assert "milk" in (await talk("/list", "bo", room="family")).text

    found = (await talk(user="bo", room="family", recall="vegan kids lease notice"))["found"]
    assert [word for word in ("vegan", "kids", "sixty days") if word in repr(found)] == ["vegan", "sixty days"]
    assert not await talk.kith.queue.dead()
