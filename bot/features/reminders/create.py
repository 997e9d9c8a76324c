"""From a request to a stored reminder. Whatever is missing is asked for, and the answer completes the same request."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from adapters.events import Message
from bot.core.container import Core
from bot.core.phrases import has_tools
from bot.core.plugin import Action, Arguments, ChatCommand, Deed, Feature, Pass
from bot.core.turn import Turn, errand
from bot.features.accounts.tools import move_to_zone
from bot.features.memory.learning import learn_soon
from bot.features.reminders import formatting as wording
from bot.features.reminders.anchors import anchor_for
from bot.features.reminders.models import Draft
from bot.features.reminders.plugin import follow_zone
from bot.features.reminders.repository import Book
from bot.features.reminders.service import named_in, store
from bot.infra.i18n import Markup, paragraphs
from bot.infra.models import Tier
from bot.infra.prompts import prompt
from bot.timeparse import (
    Anchored,
    ReminderRequest,
    Schedule,
    Snooze,
    StatedTime,
    Unclear,
    checked,
    complete,
    find_zone,
    read_change,
    read_request,
    read_requests,
    read_task,
    read_when,
)
from memory import ModelUnavailable, redact
from memory.text.speech import may_inform

__all__ = ["Draft", "Setting"]

_SHORT_ANSWER = 80
_WAIT_FOR_ZONE = timedelta(hours=1)
_ALARM = re.compile(r"(?P<timer>timer|倒计时)|(?P<wake>wake (?:me|us)|叫醒)|(?P<alarm>alarm|闹钟)", re.IGNORECASE)
_BEFORE_THE_REQUEST = re.compile(
    r".*?(?=remind|提醒|\b(?:nudge|ping|notify|alert|nag) (?:me|us))", re.IGNORECASE | re.DOTALL
)
_WORD = re.compile(r"[a-z']+|[\u4e00-\u9fff]{2}", re.IGNORECASE)
_QUESTION_AFTER = re.compile(
    r"(?:[.!?;。！？；]|\b(?:and|also),? (?:what|who|where|when|how|can|could)\b).{8,}[?？]", re.DOTALL
)
_LONGEST_GREETING = 5


class Setting:
    def __init__(self, core: Core, book: Book) -> None:
        self._core = core
        self._book = book

    def feature(self) -> Feature:
        return Feature(
            commands={"remind": ChatCommand(self._command, personal=False, atomic=False)},
            actions={
                "reminder.zone": Action(self._zone_answer, patient=True),
                "reminder.what": Action(self._what_answer),
                "reminder.when": Action(self._when_answer),
            },
            shortcut=self._shortcut,
            jobs={"reminder.no_zone": errand(self._core, self._zone_never_came)},
            on_zone=self._on_zone,
        )

    def _shortcut(self, turn: Turn, text: str) -> Deed | None:
        region = turn.person.region
        if isinstance(read_change(text, turn.now), Snooze):  # "remind me again in an hour"
            return None
        if requests := read_requests(text, turn.said_at, region=region):
            if has_tools(turn) and _asks_for_more(text, turn.now):
                return None
            draft = _drafted(turn, text, requests)
        elif request := read_task(text, turn.said_at, region=region):
            draft = Draft(request=request, kind="task", said=text, said_at=turn.said_at)
        else:
            return None
        return partial(turn.finish, partial(self._log_and_take, turn, draft))

    async def _command(self, turn: Turn, text: str) -> None:
        requests = read_requests(text, turn.said_at, commanded=True, region=turn.person.region)
        request, *others = requests or [ReminderRequest(what=text, when=Unclear(reason="missing"))]
        if text and request.when == Unclear(reason="missing") and not text.isascii():
            request = request.model_copy(update={"when": await self.read_by_model(turn, text)})
        turn = turn.privately() if turn.concealed and request.target == "me" else turn
        turn.text = f"/remind {text}"
        await turn.finish(partial(self._log_and_take, turn, _drafted(turn, text, [request, *others])))

    async def read_by_model(self, turn: Turn, words: str) -> Schedule | Unclear:
        """For wording and languages that the rules do not know. The model fills in a form; code does the sums."""
        stated = None
        if self._core.models.background_tier is Tier.FULL:
            with suppress(ModelUnavailable):
                stated = await self._core.models.ask(
                    prompt(__package__, "time"),
                    f"Now: {turn.now:%A %Y-%m-%d %H:%M}\nWords: {redact(words[:1000])}",
                    StatedTime,
                    purpose="time",
                    person=turn.person.id,
                )
        return checked(stated, turn.now) if stated else Unclear(reason="missing")

    async def _log_and_take(self, turn: Turn, draft: Draft) -> None:
        await turn.log("person" if isinstance(turn.event, Message) else "command")
        await self.take(turn, draft)
        if may_inform(turn.text) and isinstance(turn.event, Message):
            await learn_soon(turn)

    async def take(self, turn: Turn, draft: Draft) -> Markup:
        """Store it, or ask for what it lacks. Returns what the person is told. Call it in a transaction."""
        if not turn.knows_zone and (waiting := await self._waiting_for_zone(turn)):
            await self.take(turn, waiting)  # the zone is asked for only once, so this one makes do without it too
        draft = draft.model_copy(update={"rests_on": list(dict.fromkeys([*draft.rests_on, *turn.rests_on]))})
        if draft.request.target == "named" and await named_in(turn, draft.request) is None:
            why = "reminders.unknown_member" if turn.room else "reminders.others_in_rooms"
            turn.say(refusal := turn.t(why, name=draft.request.name), rests_on=draft.rests_on)
            return await self._and_the_next(turn, draft, refusal)
        when, anchor = draft.request.when, None
        if isinstance(when, Anchored):
            when, anchor = await anchor_for(turn, when)
        if isinstance(when, Schedule) and not when.upcoming(draft.said_at):
            when = Unclear(reason="past")
        needs_zone = when.needs_zone and not when.zone_named if isinstance(when, Schedule) else when.reason == "past"
        if needs_zone and not turn.knows_zone and not turn.person.zone_asked:
            await self._core.people.update(turn.person, zone_asked=True)
            await turn.later(f"zone:{turn.person.id}", "reminder.no_zone", {}, turn.now + _WAIT_FOR_ZONE)
            return await self._ask(turn, draft, "reminder.zone", turn.t("reminders.ask_zone"))
        if isinstance(when, Unclear):
            return await self._ask(turn, draft.timed(when), "reminder.when", wording.question(turn, when))
        if not draft.request.what:
            return await self._ask(turn, draft, "reminder.what", turn.t("reminders.ask_what"))
        told = await store(turn, self._book, draft, when, anchor, zone_assumed=needs_zone and not turn.knows_zone)
        return await self._and_the_next(turn, draft, told)

    async def _and_the_next(self, turn: Turn, draft: Draft, told: Markup) -> Markup:
        return paragraphs(told, await self.take(turn, draft.following)) if draft.following else told

    async def _ask(self, turn: Turn, draft: Draft, action: str, question: Markup) -> Markup:
        await turn.expect(action, draft.model_dump(mode="json"))
        turn.say(question, rests_on=draft.rests_on)
        return question

    async def _when_answer(self, turn: Turn, arguments: Arguments) -> None:
        draft = Draft.model_validate(arguments)
        request = None if _is_request(turn) else complete(draft.request, turn.text, turn.now, region=turn.person.region)
        if request is None:
            raise Pass
        changes = {"request": request, "said": f"{draft.said} {turn.text}", "said_time": "", "said_at": turn.now}
        await self._log_and_take(turn, draft.model_copy(update=changes))

    async def _what_answer(self, turn: Turn, arguments: Arguments) -> None:
        draft, what = Draft.model_validate(arguments), turn.text.strip().removeprefix("to ")
        if not what or what.endswith(("?", "？")) or _is_request(turn):
            raise Pass
        request = draft.request.model_copy(update={"what": what})
        await self._log_and_take(turn, draft.model_copy(update={"request": request}))

    async def _zone_answer(self, turn: Turn, arguments: Arguments) -> None:
        zone = find_zone(turn.text) if len(turn.text) <= _SHORT_ANSWER and not _is_request(turn) else None
        if zone is None:
            raise Pass
        await move_to_zone(turn, zone)
        await self._read_again(turn, Draft.model_validate(arguments))

    async def _read_again(self, turn: Turn, draft: Draft) -> None:
        then = draft.said_at.astimezone(ZoneInfo(turn.zone))
        if draft.said_time:
            when: Schedule | Unclear | Anchored = read_when(draft.said_time, then)
        else:
            again = read_requests(draft.said, then, commanded=True, region=turn.person.region)
            when = again[0].when if again else Unclear(reason="missing")
            draft = draft.model_copy(update={"others": again[1:] or draft.others})
        if isinstance(when, Unclear) and isinstance(draft.request.when, Schedule) and when.reason != "past":
            when = draft.request.when.model_copy(update={"zone": turn.zone})  # a model read it, so the rules cannot
        await self.take(turn, draft.timed(when))

    async def _zone_never_came(self, turn: Turn, _: Arguments) -> None:
        if not turn.knows_zone and (waiting := await self._waiting_for_zone(turn)):
            await self.take(turn, waiting)

    async def _on_zone(self, turn: Turn) -> None:
        await follow_zone(turn, self._book)
        if waiting := await self._waiting_for_zone(turn):
            await self._read_again(turn, waiting)

    async def _waiting_for_zone(self, turn: Turn) -> Draft | None:
        """Closes the question, if it was asked in this place."""
        awaited, here = turn.person.awaited, turn.conversation if turn.room else None
        if awaited is None or (awaited.action, awaited.conversation) != ("reminder.zone", here):
            return None
        await self._core.people.update(turn.person, awaited=None)
        return Draft.model_validate(awaited.arguments)


def _drafted(turn: Turn, text: str, requests: Sequence[ReminderRequest]) -> Draft:
    """A timer or an alarm needs no subject."""
    request, *others = requests
    if not request.what and (alarm := _ALARM.search(text)):
        request = request.model_copy(update={"what": str(turn.t(f"reminders.{alarm.lastgroup}"))})
    return Draft(request=request, others=others, said=text, said_at=turn.said_at)


def _asks_for_more(text: str, now: datetime) -> bool:
    """As in "find a restaurant near the office, and remind me to book", which is a task for the agent."""
    before = _BEFORE_THE_REQUEST.match(text)
    if before is None:
        return False
    rest = read_request(before[0], now, commanded=True)
    words = _WORD.findall(rest.what if rest else before[0])
    return len(words) > _LONGEST_GREETING or bool(_QUESTION_AFTER.search(text[before.end() :][:2000]))


def _is_request(turn: Turn) -> bool:
    return read_request(turn.text, turn.now) is not None
