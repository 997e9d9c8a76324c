"""Learning from talk, after the reply has gone, and telling people what changed."""

from datetime import timedelta
from functools import partial

from adapters.events import Message
from bot.core.container import Core
from bot.core.plugin import Action, Arguments, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn, errand
from bot.infra.i18n import Markup
from bot.infra.jobs import Postpone
from bot.infra.models import Tier
from memory import Change, NotFound, OnChange, Question

_TIDY_EVERY = timedelta(minutes=15)
_IDLE_AFTER = timedelta(hours=1)
_UNTIL_RESTART_SECONDS = 30 * 86_400  # a Kith that starts with a model hurries what was postponed


async def learn_soon(turn: Turn) -> None:
    """The short wait lets a burst of messages cost one model call."""
    payload = {"addressed": isinstance(turn.event, Message) and turn.event.addressed}
    at = turn.now + timedelta(seconds=turn.core.settings.learn_after_seconds)
    await turn.later(f"learn:{turn.conversation}", "learn", payload, at, never_later=True)


async def tidy_later(turn: Turn) -> None:
    """Once the talk has ended, and also while it goes on, since a busy room is never idle."""
    for idle, delay in ((False, _TIDY_EVERY), (True, _IDLE_AFTER)):
        timer = f"upkeep:{idle}:{turn.scope.space}"
        await turn.later(timer, "upkeep", {"idle": idle}, turn.now + delay, never_later=not idle)


def announcer(turn: Turn, *, asked: bool = True, aloud: bool = True) -> OnChange:
    """Tells of each change, in the transaction that makes it.

    Unless the person `asked` for the change, only what they might want to correct is mentioned.
    Where Kith only overheard, it is not `aloud` in the room.
    """

    async def announce(change: Change) -> None:
        person = turn.person if change.person == turn.person.id else await turn.core.people.get(change.person)
        if person is None:
            return
        theirs = turn.towards(person)
        in_this_room = change.room is not None and change.room == turn.scope.room
        teller = theirs if in_this_room and aloud else theirs.privately()
        if change.question:
            ask_about(teller, change.question)
        elif asked or (change.kind in ("replaced", "retracted") and (aloud or not in_this_room)):
            teller.say(describe(teller, change), rests_on=[fact.id for fact in (change.old, change.new) if fact])
        await follow_through(theirs, change)

    return announce


async def follow_through(turn: Turn, change: Change) -> None:
    """Let each feature act on a change."""
    for on_change in turn.core.features.each(lambda feature: feature.on_change):
        await on_change(turn, change)
    await turn.flush()


def describe(turn: Turn, change: Change) -> Markup:
    old, new = change.old or change.new, change.new or change.old
    assert old and new
    return turn.t(f"memory.{change.kind}", old=old.text.rstrip(".。"), new=new.text.rstrip(".。"))


def ask_about(turn: Turn, question: Question) -> None:
    def choice(answer: str) -> Choice:
        return Choice(turn.t(f"memory.keep_{answer}"), "memory.answer", {"question": question.id, "choice": answer})

    text = turn.t("memory.questioned", old=question.old.text, new=question.new.text)
    turn.say(text, choice("new"), choice("old"), choice("both"), rests_on=[question.old.id, question.new.id])


class Learning:
    def __init__(self, core: Core) -> None:
        self._core = core

    def feature(self) -> Feature:
        work = partial(errand, self._core, atomic=False)
        return Feature(
            jobs={"learn": work(self._learn), "upkeep": work(self._upkeep)},
            actions={"memory.answer": Action(self._answer)},
        )

    async def _learn(self, turn: Turn, payload: Arguments) -> None:
        if not turn.run.job.postponed:
            await tidy_later(turn)
        if self._core.models.background_tier is Tier.NONE:
            raise Postpone(_UNTIL_RESTART_SECONDS)
        announce = announcer(turn, asked=False, aloud=payload["addressed"])
        await self._core.memory.learn(turn.scope, turn.conversation, announce)

    async def _upkeep(self, turn: Turn, payload: Arguments) -> None:
        await self._core.memory.upkeep(turn.scope)
        for on_idle in self._core.features.each(lambda feature: feature.on_idle) if payload["idle"] else ():
            await on_idle(turn)

    async def _answer(self, turn: Turn, arguments: Arguments) -> None:
        try:
            await self._core.memory.facts.answer(
                turn.scope, arguments["question"], arguments["choice"], announcer(turn)
            )
        except NotFound:
            turn.say(turn.t("memory.settled"))
