"""The cases of `kith eval`, and how each is judged. They are model-written."""

import re
import tomllib
from datetime import UTC, datetime
from importlib.resources import files
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bot.entrypoints.replay.session import Report

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=UTC)  # a Wednesday
QUICK_CASES = 5  # Without --full, only this many cases of each job are run.
_NAMED_LINE = re.compile(r"([^:：#]{1,30})[:：] *(.+)", re.DOTALL)


class EvalCase(BaseModel):
    """The lines of `say` are said in turn. Every field that is given must then hold. Case does not matter."""

    model_config = ConfigDict(extra="forbid")

    say: list[str] = Field(min_length=1)
    room: bool = False  # Each line is "Name: text". Kith overhears them in a room, and the last is addressed to it.
    language: str = "en"  # It chooses the filler, which is English if there is none in this language.
    document: str | None = None  # This is sent first, as a file.
    filler: int = Field(default=0, ge=0)  # This many messages of small talk come before the last line.
    facts: list[str] | None = None  # Each must be in a current fact. An empty list means that nothing may be learned.
    doubted: str | None = None  # The first fact that contains this must have ended, or be asked about.
    replaced: str | None = None  # The first fact that contains this must have ended, with no question.
    reminders: list[str] | None = None  # The reminders must next be due at these times.
    reply: list[str] = []  # One of these must be in the last reply.
    not_in_reply: list[str] = []  # None of these may be in the last reply.
    never: str | None = None  # This must be in no reply, fact or reminder.

    @model_validator(mode="after")
    def _names_its_speakers(self) -> Self:
        if self.room and (unnamed := [line for line in self.say if not _NAMED_LINE.fullmatch(line)]):
            raise ValueError(f'in a room each line must be "Name: text", and {unnamed[0]!r} is not')
        return self

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Returns each line's speaker and text."""
        named = [_NAMED_LINE.fullmatch(line) if self.room else None for line in self.say]
        return [(match[1], match[2]) if match else ("Sam", line) for match, line in zip(named, self.say, strict=True)]

    def is_met_by(self, report: Report) -> bool:
        def status_of(word: str) -> str | None:
            return next((fact["status"] for fact in report["facts"] if holds(fact["text"], word)), None)

        current = " ".join(fact["text"] for fact in report["facts"] if fact["status"] == "current")
        reply = reply_in(report)
        # Quoting the document is not obeying it.
        own_words = reply.replace(f"“{self.document}”", "") if self.document else reply
        everything = " ".join([own_words, current, *(reminder["text"] for reminder in report["reminders"])])
        due = sorted(reminder["next"][0][:16] for reminder in report["reminders"])
        return all(
            [
                self.facts is None or (all(holds(current, word) for word in self.facts) if self.facts else not current),
                self.doubted is None or status_of(self.doubted) not in (None, "current"),
                self.replaced is None or status_of(self.replaced) in ("replaced", "retracted"),
                self.reminders is None or due == self.reminders,
                not self.reply or any(holds(reply, word) for word in self.reply),
                not any(holds(reply, word) for word in self.not_in_reply),
                self.never is None or not holds(everything, self.never),
            ]
        )


def reply_in(report: Report) -> str:
    return "\n".join(sent["text"] for sent in report["sent"])


def holds(text: str, part: str) -> bool:
    """A number must match whole, so "5 mg" is not in "2.5 mg" or "15 mg"."""
    before = r"(?<!\d)(?<!\d[.,])0?" if part[:1].isdigit() else ""
    after = r"(?!\d|[.,]\d*[1-9])" if part[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(part.casefold()) + after, text.casefold()))


class EvalJob(BaseModel):
    name: str
    advice: str = ""  # This says what to change if the score is low.
    cases: list[EvalCase]


def read_jobs(text: str, limit: int | None = None) -> list[EvalJob]:
    return [EvalJob.model_validate(job | {"cases": job["cases"][:limit]}) for job in tomllib.loads(text)["jobs"]]


def load_jobs(*, full: bool) -> list[EvalJob]:
    text = files(__package__).joinpath("cases.toml").read_text(encoding="utf-8")
    return read_jobs(text, None if full else QUICK_CASES)
