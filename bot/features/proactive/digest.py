"""The morning digest, for those who ask for it. It needs no model."""

from dataclasses import dataclass
from datetime import time, timedelta

from bot.core import Reminders, Scheduler, Turn, UserContext, listing
from bot.features.proactive.models import SendDigest
from bot.features.proactive.policy import NotificationPreferences, next_time
from bot.infra.i18n import Markup, paragraphs
from memory.memory import Memory

_LISTED = 30


@dataclass
class DigestService:
    """Provides the `Agenda` port."""

    reminders: Reminders
    memory: Memory
    scheduler: Scheduler

    async def show_today(self, turn: Turn) -> None:
        text, quotes = await self.today(turn)
        turn.say(text or turn.t("proactive.empty_day"), quotes=quotes)

    async def today(self, user: UserContext) -> tuple[Markup | None, list[str]]:
        """What is left of today, as far as it may be seen in this place, and the ids of what it quotes."""
        midnight = next_time(time.min, user.now)
        reminders = [each for each in await self.reminders.visible_to(user) if not each.is_task]
        timed = [(at, each.text) for each in reminders for at in each.upcoming(1) if at < midnight]
        facts = await self.memory.facts.upcoming(user.scope, midnight - timedelta(seconds=1))
        timed += [(fact.event_at, fact.text) for fact in facts if fact.event_at and not fact.all_day]
        lines = [user.t("memory.plain", text=fact.text) for fact in facts if fact.all_day]
        lines += [
            user.t("proactive.at", time=f"{at.astimezone(user.now.tzinfo):%H:%M}", text=text)
            for at, text in sorted(timed)
        ]
        due = [id for each in reminders if any(at < midnight for at in each.upcoming(1)) for id in each.sources]
        text = paragraphs(user.t("proactive.today"), listing(user, lines, _LISTED)) if lines else None
        return text, [*due, *(fact.id for fact in facts)]

    async def schedule(self, user: UserContext) -> None:
        if at := NotificationPreferences.of(user).digest_at:
            await self.scheduler.schedule(
                user.address, f"digest:{user.person.id}", SendDigest(), next_time(at, user.now)
            )

    async def send(self, turn: Turn, _: SendDigest) -> None:
        text, quotes = await self.today(turn)
        if NotificationPreferences.of(turn).digest_at and not turn.person.is_silent and text:
            turn.say(text, quotes=quotes)
        await self.schedule(turn)
