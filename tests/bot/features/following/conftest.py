import json
import re

import pytest

from tests.talking import learns

OLD, NEW = "Oma takes Ramipril 5 mg", "GP changed omas ramipril to 2.5mg"
DOSE = {"kind": "safety", "subject": "Oma", "attribute": "ramipril dose", "communal": True}
FRIDAY = {"kind": "event", "subject": "appointment", "when": "2027-03-12T15:00", "communal": True}
MONDAY = {"kind": "event", "subject": "appointment", "when": "2027-03-15T11:00", "communal": True}
OWN = {"subject": "self", "communal": False}
SARAHS = {"subject": "Sarah", "communal": False, "origin": "third_party"}


def assesses(model, **answers_by_word):
    """Script the model to find that a thing with one of these words is affected, and that no other is."""

    def assess(request):
        things = [(int(n), json.loads(text)) for n, text in re.findall(r'^(\d+)\. (".*") \(', request.last, re.M)]
        found = [(n, next((one for word, one in answers_by_word.items() if word in text), None)) for n, text in things]
        return {"things": [{"number": n, "affected": one is not None, **(one or {})} for n, one in found]}

    model.structured["follow"] = assess


def sent_to(report, user, room=None):
    return "\n".join(each["text"] for each in report["sent"] if (each["user"], each["room"]) == (user, room))


@pytest.fixture
def family(start, model):
    """Starts a Kith whose listened room "family" has Sarah, who is its admin, Tom and Oma."""

    async def family(**settings):
        talk = await start(**{"daily_nudges": 0, **settings})
        await talk.room("family", "Sarah", "Tom", "Oma", admins=["Sarah"])
        await talk("/listen on", "Sarah", room="family")
        for name in ("Tom", "Oma"):
            await talk("/name", name, room="family")
        doses = {"2.5": DOSE | {"value": "2.5 mg"}, "Ramipril 5": DOSE | {"value": "5 mg"}, "stopped": DOSE}
        learns(model, remind={"quote": "none"}, Monday=MONDAY, Friday=FRIDAY, **doses)
        return talk

    return family
