"""A request starts with what the last one did, stays small, and still shows the talk that no fact reflects yet."""

import json
from itertools import pairwise

from memory import LogMessage, Scope
from tests.talking import learns

FAMILY = "replay:#family"
REPLY = "That sounds like a good plan for the garden. " * 6


def repeated_part(request):
    """Returns all that comes before the note on the latest message."""
    return [request["tools"], *request["messages"][:-2]]


async def test_the_start_of_a_request_only_grows_until_it_is_folded_and_never_holds_erased_text(talk, model):
    model.default = REPLY
    for number in range(16):
        await talk(f"The {number}th bed of the garden is where the beans and the sweet peas grew best. What now?")
    starts = [repeated_part(request) for request in model.asked()]
    folds = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(starts))
    assert 0 < folds <= len(starts) / 4
    assert max(len(json.dumps([each["tools"], each["messages"]])) for each in model.asked()) <= 13_000

    await talk("The shed's padlock is from Zanzibar")
    await talk("hm")
    assert "Zanzibar" in json.dumps(repeated_part(model.asked()[-1]))
    await talk("/forget Zanzibar")
    await talk("yes")
    await talk("hm")
    assert "zanzibar" not in model.asked()[-1].text.lower()


async def test_unread_talk_is_shown_as_newer_than_the_fact_wherever_the_room_may_be_used(talk, model):
    async def say_unread(user, *texts):
        lines = [
            LogMessage(conversation=FAMILY, message_id=f"{user}{text}", text=text, speaker=user, addressed=False)
            for text in texts
        ]
        await talk.kith.memory.log.observe(Scope((await talk.person(user)).id, FAMILY), *lines)

    await talk.room("family", "ana", "bo", "cy")
    await talk.room("parents", "ana", "bo")
    await talk.room("club", "ana", "zed")
    for user in ("bo", "cy"):
        await talk("hi", user, room="family")
    learns(model)
    await talk("The picnic is on Saturday in the park", "bo", room="family")
    await say_unread(
        "cy", *(f"When is the picnic, number {number}? Is the picnic in the park?" for number in range(20))
    )
    await talk.kith.memory.learn(Scope((await talk.person("cy")).id, FAMILY), FAMILY)
    await say_unread("bo", "rain coming, picnic pushed to Sunday")
    await say_unread("cy", *(f"level {number} of my game is hard" for number in range(60)))

    async def shown(room):
        model.requests.clear()
        await talk("When is the picnic?", "ana", room=room)
        return model.asked()[0].text

    assert "picnic" not in (await shown("club")).replace("When is the picnic?", "")
    for room in (None, "parents", "family"):
        request = await shown(room)
        assert "The picnic is on Saturday" in request, room
        assert "bo (newer than a fact above): rain coming, picnic pushed to Sunday" in request, room
