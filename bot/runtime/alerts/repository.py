"""Stored alerts: one for each kind of trouble and each subject."""

from pymongo import IndexModel

from bot.runtime.alerts.models import Alert, Trouble
from memory.storage.store import Collection, Store

# The index makes the collection exist, since a sharded transaction cannot create it.
ALERTS = Collection("alerts", None, [IndexModel("trouble")])


class AlertRepository:
    def __init__(self, store: Store) -> None:
        self._alerts = store[ALERTS]

    async def get(self, trouble: Trouble, subject: str) -> Alert:
        found = await self._alerts.find_one({"_id": f"{trouble}:{subject}"})
        return Alert.model_validate(found) if found else Alert(trouble=trouble, subject=subject)

    async def save(self, alert: Alert) -> None:
        await self._alerts.replace_one({"_id": f"{alert.trouble}:{alert.subject}"}, alert.model_dump(), upsert=True)

    async def end(self, troubles: list[Trouble], subject: str) -> None:
        await self._alerts.update_many({"trouble": {"$in": troubles}, "subject": subject}, {"$set": {"since": None}})

    async def all(self) -> list[Alert]:
        return [Alert.model_validate(document) async for document in self._alerts.find()]
