import json
import re

import pytest

from tests.talking import new_lines

FAQ = """# Club FAQ

## How do I reset my password?

Open https://club.example/reset and type your member number, or run `club reset --me`.

## Where can I park my bike?

Bikes go in the shed behind the boathouse.
"""


def answers_from(model, **replies):
    """Script the model to choose the source that has one of these words, and to give that word's reply."""

    def choose(request):
        for number, text in re.findall(r'^(\d+)\. \(.*? Text: (".*?")(?: Marked|$)', request.last, re.M):
            for word, reply in replies.items():
                if word in json.loads(text):
                    return {"source": int(number), "quote": word, "reply": reply}
        return {}

    model.structured["faq"] = choose


def tracks_help(model):
    """Script each reading to take "…?" as a question, "Try …" as the answer to the latest, and "Danke" as thanks."""

    def read(request):
        found, latest = [], {"open_question": len(re.findall(r"^Q\d+\. ", request.last, re.M))}
        for line, _, said in new_lines(request):
            if said.endswith(("?", "？")):
                found.append(latest := {"question_line": line})
            elif said.startswith("Try"):
                found.append(latest | {"answer_lines": [line], "reusable": True})
            elif said.startswith("Danke"):
                found.append(latest | {"thanks_line": line})
        return {"help": found}

    model.structured["extract"] = read


class Club:
    """A room whose admin is ana."""

    def __init__(self, talk, folder):
        self.talk, self.folder = talk, folder

    async def open(self, *admins):
        await self.talk.room("club", "ana", "bo", "cy", "dee", "eli", admins=["ana", *admins])

    async def __call__(self, text=None, user="ana", **fields):
        return await self.talk(text, user, room="club", **fields)

    async def hears(self, text, user="bo", **fields):
        return await self(text, user, addressed=False, **fields)

    async def saves(self, text=FAQ, user="ana", name="faq.md", **fields):
        (file := self.folder / name).write_text(text, encoding="utf-8")
        return await self.talk(user=user, file=file, **{"room": "club"} | fields)


@pytest.fixture
async def club(talk, model, tmp_path):
    club = Club(talk, tmp_path)
    await club.open()
    await club("/answers on")
    tracks_help(model)
    answers_from(model, reset="Run `club reset --me`, or open https://club.example/reset.")
    return club
