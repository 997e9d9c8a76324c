from datetime import UTC, datetime

import pytest

from bot.features.proactive.models import Evidence, Nudge, Suggestion
from bot.features.proactive.policy import is_repeat


def nudge(topic, evidence):
    about = {"topic": topic, "evidence": [Evidence(id=evidence, text="")], "suggestion": Suggestion(message="")}
    return Nudge(person="ana", kind="check_in", room=None, due_at=datetime(2027, 3, 10, tzinfo=UTC), **about)


@pytest.mark.parametrize(
    ("old", "new", "repeats"),
    [("Tom's maths exam", "Tim's maths exam", False), ("दाल", "दिल", False), ("Größe", "GRÖSSE", True)],
)
def test_only_the_very_same_topic_is_a_repeat(old, new, repeats):
    assert is_repeat(nudge(new, "2"), [nudge(old, "1")]) is repeats
