"""Joins what reminders want to know of a reading into the plugin's one topic."""

from dataclasses import dataclass

from bot.core import Turn
from bot.features.reminders.care.overhearing import DoseOverhearing, DoseReports
from bot.features.reminders.offers import ReminderOffers, RemindersDone
from bot.infra.models.reader.topics import ReadingTopic
from memory import Passage


class ReminderNews(RemindersDone, DoseReports):
    pass


@dataclass
class ReminderReading:
    doses: DoseOverhearing
    offers: ReminderOffers

    async def topic(self, turn: Turn, passage: Passage) -> ReadingTopic | None:
        doses, done = await self.doses.topic(turn, passage), await self.offers.topic(turn, passage)
        if not (doses and done):
            return doses or done

        async def apply(news: ReminderNews) -> None:
            await doses.apply(news)
            await done.apply(news)

        return ReadingTopic(
            f"{doses.instructions}\n\n{done.instructions}",
            ReminderNews,
            {**doses.sections, **done.sections},
            [*doses.shown, *done.shown],
            lambda _: False,
            apply,
        )
