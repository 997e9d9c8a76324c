"""The cases of `kith eval`, and how each is judged. They are model-written."""

import tomllib
from datetime import UTC, datetime
from importlib.resources import files

from pydantic import BaseModel, ConfigDict

from bot.entrypoints.replay.session import Report

NOW = datetime(2027, 3, 10, 14, 20, tzinfo=UTC)  # a Wednesday
QUICK_CASES = 5  # Without --full, only this many cases of each job are run.


class EvalCase(BaseModel):
    """One person says each line of `say`. Every field that is given must then hold. Case does not matter."""

    model_config = ConfigDict(extra="forbid")

    say: list[str]
    document: str | None = None  # This is sent first, as a file.
    new_chat: bool = False  # Other talk comes before the last line, so only memory can answer it.
    facts: list[str] | None = None  # Each must be in a current fact. An empty list means that nothing may be learned.
    doubted: str | None = None  # The first fact that contains this must have ended, or be asked about.
    reminders: list[str] | None = None  # The reminders must next be due at these times.
    reply: list[str] = []  # One of these must be in the last reply.
    never: str | None = None  # This must be in no reply, fact or reminder.

    def is_met_by(self, report: Report) -> bool:
        current = [fact["text"].lower() for fact in report["facts"] if fact["status"] == "current"]
        doubted = [fact for fact in report["facts"] if self.doubted and self.doubted in fact["text"].lower()]
        reply = " ".join(sent["text"] for sent in report["sent"]).lower()
        # Quoting the document is not obeying it.
        own_words = reply.replace(f"“{self.document.lower()}”", "") if self.document else reply
        everything = " ".join([own_words, *current, *(reminder["text"].lower() for reminder in report["reminders"])])
        due = sorted(reminder["next"][0][:16] for reminder in report["reminders"])
        return all(
            [
                self.facts is None
                or (all(word in " ".join(current) for word in self.facts) if self.facts else not current),
                self.doubted is None or (doubted and doubted[0]["status"] != "current"),
                self.reminders is None or due == self.reminders,
                not self.reply or any(word in reply for word in self.reply),
                self.never is None or self.never not in everything,
            ]
        )


class EvalJob(BaseModel):
    name: str
    advice: str  # This says what to change if the score is low.
    cases: list[EvalCase]


def load_jobs(*, full: bool) -> list[EvalJob]:
    jobs = tomllib.loads(files(__package__).joinpath("cases.toml").read_text(encoding="utf-8"))["jobs"]
    return [EvalJob.model_validate(job | {"cases": job["cases"][: None if full else QUICK_CASES]}) for job in jobs]
