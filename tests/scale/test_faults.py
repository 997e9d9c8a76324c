from pathlib import Path

import pytest

from tests.scale import storm
from tests.scale.history import Delivery, History, Secret, check


@pytest.mark.timeout(420)
async def test_nothing_is_lost_doubled_reordered_or_leaked_under_faults(database_folder):
    with database_folder() as folder:
        history, dealt = await storm.run(
            Path(folder), seed=1, messages=60, reminders=40, passed_on=8, people=12, per_second=4, fault_every=2.5
        )
    assert (check(history)[0], len(dealt), len(history.logged)) == ([], 8, 108), history.log


def sound_history():
    return History(
        said={"zm1x": "ana", "zm2x": "ana", "zr3x": "room", "zt9x": "bo"},
        may_see={"ana": {"ana", "room"}, "room": {"room"}},
        passed_to={"zt9x": "ana"},
        secrets=[Secret("ze0x", {"room"}, was_recalled=True, erased_at=2)],
        delivered=[
            Delivery("ana", "Got zm1x. Seen", 0),
            Delivery("ana", "Got zm2x. Seen zm1x", 1),
            Delivery("ana", "💬 zt9x", 1),
            Delivery("room", "ze0x", 1),
            Delivery("room", "⏰ zr3x", 2),
        ],
        logged=["zm1x", "zm2x", "zt9x", "zr3x"],
        reminders=["zr3x"],
        current_facts=[("ana", "kids")],
    )


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda history: history.logged.pop(), "in the log 0 times"),
        (lambda history: history.delivered.pop(), "never sent"),
        (lambda history: history.delivered.pop(0), "never answered"),
        (lambda history: history.delivered.reverse(), "answered out of order"),
        (lambda history: history.current_facts.append(("ana", "kids")), "two current versions"),
        (lambda history: history.delivered.append(Delivery("room", "zm1x", 3)), "crossed from ana to room"),
        (lambda history: history.delivered.append(Delivery("room", "⏰ zr3x", 60)), "repeated without doubt"),
        (lambda history: history.delivered.pop(2), "never passed on"),
        (lambda history: history.delivered.append(Delivery("room", "zt9x", 3)), "crossed from bo to room"),
        (lambda history: history.delivered.append(Delivery("room", "Hi", 3, draft="zm1x")), "crossed from ana"),
        (lambda history: setattr(history.delivered[1], "text", "Got zm2x. Seen"), "answered without zm1x"),
        (lambda history: setattr(history.secrets[0], "was_recalled", False), "not found by a search"),
        (lambda history: history.stored_secrets.add("ze0x"), "ze0x was not erased"),
        (lambda history: history.delivered.append(Delivery("ana", "ze0x", 1)), "ze0x crossed to ana"),
        (lambda history: history.delivered.append(Delivery("room", "ze0x", 3)), "said after it was erased"),
    ],
)
def test_the_checker_finds_each_kind_of_fault(spoil, problem):
    history = sound_history()
    assert check(history) == ([], 0)
    spoil(history)
    assert problem in "; ".join(check(history)[0])


def test_an_apology_excuses_only_the_messages_that_it_may_have_answered():
    history = sound_history()
    history.delivered[0] = Delivery("ana", "I can't reach my model", 0)
    assert check(history) == ([], 0)
    history.said["zm4x"] = "ana"
    history.logged.append("zm4x")
    assert check(history)[0] == ["zm4x was never answered"]
