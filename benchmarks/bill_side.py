"""Plays the scripts of `benchmarks.bill` on one checkout of Kith, and prints each one's model calls as JSON.

It runs with that checkout on the path, so it uses only what every measured checkout has.
"""

import asyncio
import json
import re
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from benchmarks.support import scratch_store
from bot.entrypoints.replay.script import ScriptLine
from bot.entrypoints.replay.session import ReplaySession, open_replay
from bot.infra.settings import Settings, load_settings
from tests.stand_ins.model import Calls, ModelServer, Request

Line = dict[str, Any]

_AFTERWARDS = timedelta(hours=2)
_NEW_HEADING = re.compile(r"^\W{0,4}NEW", re.MULTILINE)
_APPROVALS = ("Approve", "Yes", "Allow", "Go ahead")
_SUMMARY = "They talked about several everyday matters, asked each other for help and settled what to do next."


class PlausibleModel:
    """Answers as a capable model would, from the `calls`, `reply` and `facts` of the script's lines."""

    def __init__(self, lines: list[Line]) -> None:
        self.line: Line = {}
        self.calls: list[dict[str, Any]] = []
        self.new_lines: list[str] = []
        self.shown: list[str] = []
        self._facts = [fact for line in lines for fact in line.get("facts", ())]
        self._tool_calls: list[dict[str, Any]] = []

    def expect(self, line: Line) -> None:
        self.line, self._tool_calls = line, line.get("calls", [])

    def get(self, *_: object) -> Callable[[Request], Any]:
        """The stand-in server looks up each purpose's answer here."""
        return self

    def __call__(self, request: Request) -> Any:
        self.shown.append("\n".join(map(_text_of, request["messages"])))
        answer = self._chat(request) if request.purpose == "chat" else self._structured(request)
        written = json.dumps(answer.calls if isinstance(answer, Calls) else answer, ensure_ascii=False)
        tokens = {"input": len(request.text) / 4, "output": len(written) / 4}
        self.calls.append({"purpose": request.purpose, "is_cheap": _goes_to_a_cheap_model(request.purpose), **tokens})
        return answer

    def _chat(self, request: Request) -> Any:
        offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request.get("tools", ())}
        in_brief = set(re.findall(r"\\n(\w+)\(", json.dumps(request.get("tools")))) if "use_tool" in offered else set()
        if missing := [call["name"] for call in self._tool_calls if call["name"] not in {*offered, *in_brief}]:
            return Calls([("find_tools", json.dumps({"need": missing[0]}))])
        calls, self._tool_calls = self._tool_calls, []

        def written(call: dict[str, Any]) -> tuple[str, str]:
            if call["name"] not in offered:
                call = {"name": "use_tool", "arguments": call | {"arguments": json.dumps(call["arguments"])}}
            is_asked_for_more = "more" in offered[call["name"]].get("properties", ())
            return call["name"], json.dumps(call["arguments"] | ({"more": False} if is_asked_for_more else {}))

        return Calls(list(map(written, calls))) if calls else self.line.get("reply", "Done.")

    def _structured(self, request: Request) -> dict[str, Any]:
        keys = request["response_format"]["json_schema"]["schema"].get("properties", {})
        text = _text_of(request["messages"][-1])
        answer: dict[str, Any] = {key: [] for key, shape in keys.items() if shape.get("type") == "array"}
        heading = _NEW_HEADING.search(text)
        known, new = (text[: heading.start()], text[heading.end() :]) if heading else ("", text)
        if "facts" in keys:
            self.new_lines.append(new)
            answer["facts"] = [fact for fact in self._facts if _holds(new, fact["quote"])]
        if "summary" in keys:
            answer["summary"] = _SUMMARY
        if "asked_for" in keys:
            answer["asked_for"] = True
        if request.purpose == "judge" and "verdicts" in keys:
            answer["verdicts"] = [
                {"new": index, "known": int(number), "relation": self._relation(old, fact)}
                for index, fact in enumerate(re.findall(r"^New \d+: (.*)", new, re.MULTILINE) or [new], 1)
                for number, old in _numbered(known)
            ]
        if "sentences" in keys:
            answer["sentences"] = [
                {"section": "state", "text": claim, "claims": [int(number)]} for number, claim in _numbered(text)
            ]
        return answer

    def _relation(self, old: str, new: str) -> str:
        for fact in (fact for fact in self._facts if _holds(new, fact["text"])):
            if _holds(old, fact["text"]):
                return "same"
            if "replaces" in fact and fact["replaces"] in old:
                return "replaces"
        return "coexists"


def _goes_to_a_cheap_model(purpose: str) -> bool:
    try:
        from bot.infra.models.purposes import purpose_named
    except ImportError:  # This checkout has one default model for all its work.
        return False
    return purpose_named(purpose).is_background


def _text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _numbered(text: str) -> list[tuple[str, str]]:
    return re.findall(r"^(\d+)\. (.*)", text, re.MULTILINE)


def _holds(shown: str, words: str) -> bool:
    """A prompt may give a message as it is, as a JSON string, or with its spaces tidied."""
    forms = (words, " ".join(words.split()))
    return any(form in shown or json.dumps(form, ensure_ascii=False)[1:-1] in shown for form in forms)


async def _wait_until(session: ReplaySession, moment: datetime) -> None:
    """Stops at each timer, since the replay of an earlier checkout runs them all at the next line's time."""
    kith = session.kith
    while (due := await kith.queue.next_due(kith.worker.pools, session.clock.now(), ())) and due <= moment:
        await session.play(ScriptLine(at=due), 0)


async def play(lines: list[Line]) -> dict[str, Any]:
    model, script = PlausibleModel(lines), [ScriptLine.model_validate(line) for line in lines]
    times = [datetime.fromisoformat(line["at"]) for line in lines]
    async with ModelServer(keep_requests=False) as server, scratch_store() as store:
        server.default = server.structured = model
        models = {"model": "openai:main", "model_url": server.url}
        # A budget must not hide any of the bill.
        settings = Settings(cache=load_settings().cache, timezone="UTC", daily_tokens=10**12, **models)
        async with open_replay(settings, store, learn_at_once=False, start=times[0] - timedelta(minutes=1)) as session:
            await session.kith.ready()
            await session.kith.memory.encoder.ready()
            for room, user in {line.room: line.user for line in reversed(script) if line.room}.items():
                await session.play(ScriptLine(user=user, room=room, text="/listen on"), 0)
            replies = []
            for number, (given, line, at) in enumerate(zip(lines, script, times, strict=True), 1):
                await _wait_until(session, at)
                model.expect(given)
                sent = (await session.play(line, number))["sent"]
                if approval := next((b for each in sent for b in each["buttons"] if b.startswith(_APPROVALS)), None):
                    sent += (await session.play(ScriptLine(user=line.user, press=approval, at=at), number))["sent"]
                replies += [f"{(line.text or '')[:60]!r} -> {each['text']!r} {each['buttons']}" for each in sent]
            await _wait_until(session, times[-1] + _AFTERWARDS)
            reports = [await session.play(ScriptLine(user=user), 0) for user in {line.user for line in script}]
            if await session.kith.queue.dead():
                raise SystemExit("A job failed, so the count would be wrong.")
    overheard = [line.text or "" for line in script if not line.addressed]
    shown, new = "\n".join(model.shown), "\n".join(model.new_lines)
    return {
        "calls": model.calls,
        "overheard": len(overheard),
        "not_shown": [text for text in overheard if not _holds(shown, text)],
        "not_read": [text for text in overheard if not _holds(new, text)],
        "facts": len({fact["text"] for report in reports for fact in report["facts"]}),
        "replies": replies,
    }


async def main(scripts: list[list[Line]]) -> None:
    for lines in scripts:
        print(json.dumps(await play(lines)), flush=True)


if __name__ == "__main__":
    asyncio.run(main(json.load(sys.stdin)))
