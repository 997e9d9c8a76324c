"""Something that Kith means to raise unasked."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from bot.core.turn import Turn
from bot.infra.records import PURGE, Owned, Records, owned
from memory.storage.store import Store

NUDGES = owned("nudges", PURGE)
_KEPT = timedelta(days=120)

Kind = Literal["follow_up", "check_in", "proposal"]


class OfferedReminder(BaseModel):
    what: str
    at: str = Field(description="Local time, YYYY-MM-DD HH:MM")


class Suggestion(BaseModel):
    message: str = Field(description="What Kith says: the suggestion and its reason, in one to three sentences")
    draft: str = Field("", description="A ready text that the person could send to someone else")
    action: str = Field("", description="A request that Kith could carry out with its tools, if the person accepts")
    reminders: list[OfferedReminder] = []


class Evidence(BaseModel):
    id: str
    text: str
    version: str | None = None  # of a fact


class Nudge(Owned):
    kind: Kind
    topic: str
    suggestion: Suggestion
    evidence: list[Evidence]
    room: str | None
    due_at: datetime
    state: Literal["planned", "sent", "accepted", "refused", "withdrawn"] = "planned"
    sent_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("planned", "sent")


class Nudges(Records[Nudge]):
    def __init__(self, store: Store) -> None:
        super().__init__(store, NUDGES, Nudge)

    async def of(self, person: str) -> list[Nudge]:
        """The latest first."""
        return await self.find({"person": person}, sort="-due_at", limit=200)

    async def keep(self, nudge: Nudge) -> None:
        """A refusal is kept for good, since "never" means never."""
        await self.save(nudge, keep=None if nudge.state in ("planned", "refused") else _KEPT)

    async def plan(self, turn: Turn, nudge: Nudge, at: datetime) -> None:
        nudge.state = "planned"
        await self.keep(nudge)
        await turn.later(f"nudge:{nudge.id}", "nudge", {"id": nudge.id}, at)
