"""A request on its way to being a reminder. It is stored with each question that it waits on."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from bot.timeparse import Anchored, ReminderRequest, Schedule, Unclear


class Draft(BaseModel):
    request: ReminderRequest
    others: list[ReminderRequest] = []  # asked for in the same message, and taken after this one
    kind: Literal["reminder", "task"] = "reminder"
    rests_on: list[str] = []
    # To read it again once the zone is known: a whole request, or else only its time.
    said: str = ""
    said_time: str = ""
    said_at: datetime

    def timed(self, when: Schedule | Unclear | Anchored) -> "Draft":
        return self.model_copy(update={"request": self.request.model_copy(update={"when": when})})

    @property
    def following(self) -> "Draft | None":
        if not self.others:
            return None
        request = self.others[0].model_copy(update={"what": self.others[0].what or self.request.what})
        return self.model_copy(update={"request": request, "others": self.others[1:], "said": ""})
