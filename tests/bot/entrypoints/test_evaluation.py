"""How the cases of `kith eval` are played and judged."""

import json

from bot.entrypoints.evaluation.cases import EvalCase, holds
from bot.entrypoints.evaluation.runner import open_evaluation, play
from bot.infra.settings import Settings


def test_a_number_matches_only_whole():
    assert all(holds(text, "5") for text in ("5 mg", "at 05:00", "5.00", "是5号", "It is 5."))
    assert not any(holds(text, "5") for text in ("2.5 mg", "2,5", "15", "105", "50", "5.5"))


async def test_stories_side_by_side_keep_apart_and_their_filler_is_never_read(model, tmp_path, cache, mongodb_url):
    settings = Settings(model="openai:x", model_url=model.url, home=tmp_path, cache=cache, mongodb_url=mongodb_url)
    cases = {
        "one": EvalCase(room=True, say=["Ana: the van is blue", "Bo: what colour is the van?"], filler=30),
        "two": EvalCase(room=True, say=["Bo: das Zelt ist rot", "Bo: und groß", "Ana: welches Zelt?"], language="de"),
    }
    async with open_evaluation(settings, tmp_path) as session:
        reports = await play(session, cases, tmp_path, learn_at_end=False)
    assert [[sent["room"] for sent in report["sent"]] for report in reports] == [["one"], ["two"]]
    requests = [json.dumps(request["messages"], ensure_ascii=False) for request in model.requests]
    assert not any("the van is" in request and "Zelt" in request for request in requests)
    [question] = [request for request in requests if "what colour" in request and "Bo is speaking" in request]
    assert "the van is blue" in question and "podcast" in question
    readings = [request for request in requests if "NEW MESSAGES" in request]
    assert len(readings) == 3 and not any("podcast" in request or "what colour" in request for request in readings)
