"""The morning digest, for those who ask for it. It needs no model."""

import re
from datetime import time, timedelta

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.formatting import listing
from bot.core.plugin import Arguments, ChatCommand, Feature
from bot.core.turn import Turn, errand
from bot.features.proactive.policy import Manners, clock_time, next_time
from bot.features.reminders.repository import Book
from bot.infra.i18n import Markup, paragraphs

_USUAL = time(8)
_LISTED = 30
_CLOCK = re.compile(r"(?:on |at )*(\d{1,2})(?::(\d\d))?\s*(am|pm)?", re.IGNORECASE)


async def agenda(asker: Asker) -> Markup | None:
    """What is left of today, as far as it may be seen in this place."""
    midnight = next_time(time.min, asker.now)
    reminders = [each for each in await Book(asker.core).visible_to(asker) if each.kind == "reminder"]
    timed = [(at, each.text) for each in reminders for at in each.upcoming(1) if at < midnight]
    facts = await asker.core.memory.facts.upcoming(asker.scope, midnight - timedelta(seconds=1))
    timed += [(fact.event_at, fact.text) for fact in facts if fact.event_at and not fact.all_day]
    lines = [asker.t("memory.plain", text=fact.text) for fact in facts if fact.all_day]
    lines += [
        asker.t("proactive.at", time=f"{at.astimezone(asker.now.tzinfo):%H:%M}", text=text)
        for at, text in sorted(timed)
    ]
    return paragraphs(asker.t("proactive.today"), listing(asker, lines, _LISTED)) if lines else None


class Digest:
    def __init__(self, core: Core) -> None:
        self._core = core

    def feature(self) -> Feature:
        return Feature(
            commands={"digest": ChatCommand(self._command)},
            jobs={"digest": errand(self._core, self._send)},
            on_zone=lambda turn: self._arm(turn.privately()),
        )

    async def _command(self, turn: Turn, words: str) -> None:
        manners, clock = Manners.of(turn), _CLOCK.fullmatch(words)
        at = clock_time(*clock.groups()) if clock else _USUAL if words.lower() in ("on", "开") else None
        if at is None and words.lower() not in ("off", "关"):
            return turn.say(
                paragraphs(await agenda(turn) or turn.t("proactive.empty_day"), turn.t("proactive.digest_how"))
            )
        manners.digest_at, manners.silent = at, manners.silent and at is None
        await manners.save(turn)
        await self._arm(turn)
        return turn.say(
            turn.t("proactive.digest_on", time=f"{at:%H:%M}", zone=turn.zone) if at else turn.t("proactive.digest_off")
        )

    async def _arm(self, turn: Turn) -> None:
        if at := Manners.of(turn).digest_at:
            await turn.later(f"digest:{turn.person.id}", "digest", {}, next_time(at, turn.now))

    async def _send(self, turn: Turn, _: Arguments) -> None:
        manners = Manners.of(turn)
        if manners.digest_at and not manners.silent and (text := await agenda(turn)):
            turn.say(text)
        await self._arm(turn)
