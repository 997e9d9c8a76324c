"""/agenda and /digest, and the jobs that send digests and raise occasions."""

from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import partial

from bot.core import ChatCommand, Phrases, Reply, Turn, UserContext, say, say_not_found
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.membership import MembershipService
from bot.core.unit_of_work import Callback
from bot.features.agenda import formatting
from bot.features.agenda.digests import USUAL_DIGEST_TIME, DigestService
from bot.features.agenda.models import RaiseOccasion, SendDigest
from bot.features.agenda.occasions import OccasionService
from bot.features.agenda.service import AgendaService
from bot.infra.i18n import shortened
from bot.timeparse import read_agenda_question, read_period
from bot.timeparse.clock_settings import read_clock
from bot.timeparse.periods import read_range
from memory.calendar import DAY

AGENDA_PHRASES = Phrases(
    (r"what(?:['’]?s| is) on (?:the|my|our) (?:agenda|calendar)(?: for)? ?(.{0,30})", r"\1"),
    (r"(?:show(?: me)? )?(?:the|my|our) agenda(?: for)? ?(.{0,30})", r"\1"),
)
_USUAL_PERIOD = "next 8 days"  # It ends with the same weekday as today.


def shortcut(command: ChatCommand, turn: Turn, text: str) -> Callback | None:
    question = read_agenda_question(text, turn.now)
    return partial(command.invoke, turn, question.words) if question else None


@dataclass
class AgendaHandlers:
    """Provides the `Agenda` port."""

    agenda: AgendaService
    digests: DigestService
    occasions: OccasionService
    membership: MembershipService

    async def command(self, turn: Turn, words: str) -> None:
        words = words or _USUAL_PERIOD
        span = read_period(words, turn.now, region=turn.person.region)
        if span is None:
            return say_not_found(turn, turn.t("agenda.bad_time", words=shortened(words, 60)))
        start, end = span
        # "This week" is what is left of it, whereas "the last 3 days" and "1 to 31 March" are all of them.
        is_ongoing = start < turn.now < end and not read_range(words, turn.now, turn.person.region)
        if is_ongoing and not (end - turn.now < DAY < turn.now - start and any(map(str.isdigit, words))):
            start = turn.now
        return say(turn, formatting.agenda(turn, await self.agenda.between(turn, start, end), start, end))

    async def today(self, user: UserContext) -> Reply:
        return formatting.today(user, await self.agenda.today(user))

    async def digest(self, turn: Turn, words: str) -> None:
        at = USUAL_DIGEST_TIME if words.lower() in ON_WORDS else read_clock(words)
        if at is None and words.lower() not in OFF_WORDS:
            return say(turn, formatting.today(turn, await self.agenda.today(turn), turn.t("agenda.digest_how")))

        async def set_time() -> None:
            await self.digests.set_time(turn, at)
            say(turn, formatting.digest_set(turn, at))

        return await turn.work.commit_and_finish(set_time)

    async def send_digest(self, turn: Turn, _: SendDigest) -> None:
        if await self.digests.is_wanted(turn):
            entries = await self.agenda.today(turn)
            if entries or turn.work.unanswered_platform:
                say(
                    await self.membership.unlogged_if_left(replace(turn, is_scheduled=True)),
                    formatting.today(turn, entries),
                )
        await turn.work.commit_and_finish(lambda: self.digests.schedule(turn))

    async def raise_occasion(self, turn: Turn, job: RaiseOccasion) -> None:
        for notice in await self.occasions.due(turn, job.fact):
            their_turn = turn.privately_to(notice.person)
            day = their_turn.day(datetime.combine(notice.day, time(12), their_turn.now.tzinfo))
            text = their_turn.t("agenda.occasion", day=day, text=notice.text, name=notice.speaker)
            say(their_turn, Reply(text, [job.fact]))
        await turn.work.commit_and_finish(lambda: self.occasions.replan(turn, job.fact))
