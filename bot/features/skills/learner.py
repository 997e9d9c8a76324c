"""How a skill comes about and improves. Whatever Kith drafts goes on trial, and only a person keeps it."""

import re
from collections.abc import Sequence
from datetime import timedelta

from pydantic import BaseModel
from rapidfuzz import fuzz

from bot.core.container import Core
from bot.core.plugin import Arguments, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn, errand
from bot.features.proactive.policy import Manners
from bot.features.skills.format import KEPT, TRIAL, Skill, path_of, slug
from bot.features.skills.prompt import skill_in, skills_here, worded
from bot.features.wiki.folders import write
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.infra.jobs import pools
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Tier
from bot.infra.prompts import prompt
from bot.infra.records import PURGE, Owned, Records, owned
from bot.runtime.agent.models import State, Task
from memory import Entry
from memory.text.terms import terms

TRIALS = owned("trials", PURGE)
_HABIT = 3
_ALIKE = 75
_HARD_STEPS = 4
_TALK = 16
_DAY = timedelta(days=1)
_JOB = re.compile(
    r"\b(?:write|draft|prepare|compile|summari[sz]e|generate"
    r"|put together|translate|report|summary)\b|写|起草|整理|总结|汇总|[周日月]报",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"\b(?:next time|from now on|in (?:the )?future|too (?:long|short)|not what|should have)\b|下次|以后|太[长短]|不对",
    re.I,
)
_PRAISE = re.compile(r"^\W*(?:thanks|thank you|perfect|great|nice|谢谢|很好|完美)", re.IGNORECASE)


class Draft(BaseModel):
    name: str = ""
    description: str = ""
    instructions: str = ""
    change: str = ""


class Trial(Owned):
    """All that one answer was made from, so that another can be made with no tool run twice."""

    name: str
    material: str
    answer: str


def decisions(turn: Turn, name: str, version: int) -> list[Choice]:
    return [
        Choice(turn.t(f"skills.keep_{which}"), "skill.decide", {"name": name, "version": version, "keep": which})
        for which in ("new", "old")
    ]


async def consider(turn: Turn, why: str, **more: object) -> None:
    """Have Kith think, later, about a skill. It may be called in a transaction."""
    payload = {"for": turn.address.model_dump(), "why": why, "entries": turn.rests_on, **more}
    await turn.core.queue.push(
        f"skills:{turn.scope.space}", "skill.consider", payload, pool=pools.BACKGROUND, person=turn.person.id
    )


class Growing:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pages = core.memory.pages
        self._trials = Records(core.store, TRIALS, Trial)

    def feature(self) -> Feature:
        return Feature(
            jobs={
                "skill.consider": errand(self._core, self._consider, atomic=False),
                "skill.try": errand(self._core, self._try, atomic=False),
            },
            owned=[TRIALS],
            on_answer=self._on_answer,
            on_idle=self._reflect,
        )

    async def _on_answer(self, turn: Turn, task: Task, answer: str) -> None:
        """Wording is looked at first, so that a plain turn costs no query."""
        if self._core.models.tier is not Tier.FULL:
            return
        name, asked = skill_in(task.rests_on), task.asked[:2000]
        if _CORRECTION.search(asked) or (_PRAISE.match(asked) and skill_in(turn.drew_on_before)):
            await self._feedback(turn, liked=not _CORRECTION.search(asked), asked=asked)
        elif name:
            await self._used(turn, task, name, answer)
        elif task.state is State.FINISHED and len(task.tools_done) >= _HARD_STEPS:
            await consider(turn, "hard", tools=task.tools_done)
        elif task.state is State.FINISHED and _JOB.search(asked):
            await consider(turn, "habit")

    async def _feedback(self, turn: Turn, *, liked: bool, asked: str) -> None:
        name = skill_in(turn.drew_on_before)
        if name and (kept := await self._pages.get(turn.scope, path_of(name, KEPT))):
            await self._pages.count(turn.scope, kept, "liked" if liked else "corrected")
        if not liked and (name or _JOB.search(asked)):
            await consider(turn, "feedback", name=name)

    async def _used(self, turn: Turn, task: Task, name: str, answer: str) -> None:
        if task.state is State.WAITING:
            return
        for page in await self._pages.some(turn.scope, [path_of(name, KEPT), path_of(name, TRIAL)]):
            if page.path.endswith(KEPT):
                await self._pages.count(turn.scope, page, "uses")
                await self._pages.count(turn.scope, page, "finished" if task.state is State.FINISHED else "failed")
            elif answer:
                said = "\n\n".join(f"[{line.role}] {line.text}" for line in task.lines if line.text)
                kept = await self._pages.get(turn.scope, path_of(name, KEPT))
                talk = await self._core.memory.log.recent(turn.scope, turn.conversation, _TALK // 2)
                before = [one for one in talk if one.id not in turn.rests_on and one.text != answer]
                earlier = "".join(
                    f"[earlier, {one.speaker or 'you'}] {shortened(one.text, 1200)}\n\n" for one in before
                )
                material = earlier + (said.replace(worded(kept), "") if kept else said)
                rests_on = [*task.rests_on, *(one.id for one in before)]
                trial = Trial(person=task.person, name=name, material=material, answer=answer, rests_on=rests_on)
                await self._trials.save(trial, keep=_DAY)
                await turn.later(f"trial:{trial.id}", "skill.try", {"id": trial.id}, turn.now)

    async def _try(self, turn: Turn, payload: Arguments) -> None:
        trial = await self._trials.get(turn.person.id, payload["id"])
        page = trial and await self._pages.get(turn.scope, path_of(trial.name, TRIAL))
        if not (trial and page):
            return None
        instructions = await turn.in_character(prompt(__package__, "trial"))
        asked = ChatMessage(role="user", text=f"{worded(page)}\n\n{trial.material}")
        try:
            new = (
                await self._core.models.reply(CompletionRequest(instructions, [asked], turn.person.id, "trial"))
            ).line.text
        except Declined:
            return await self._trials.delete(trial)

        async def show() -> None:
            if await self._trials.get(trial.person, trial.id):  # not if what it drew on was erased meanwhile
                await self._trials.delete(trial)
                old = Markup(trial.answer[:1500])
                sides = turn.t("skills.old_result"), old, turn.t("skills.new_result"), Markup(new)
                text = paragraphs(turn.t("skills.compare", name=trial.name), *sides)
                turn.say(text, *decisions(turn, trial.name, page.version), rests_on=trial.rests_on)

        return await turn.finish(show)

    async def _reflect(self, turn: Turn) -> None:
        if self._core.models.background_tier is Tier.FULL:
            talk = await self._core.memory.log.recent(turn.scope, turn.conversation, 2 * _TALK)
            jobs = [one for one in talk if one.role == "person" and turn.now - one.at < _DAY and _JOB.search(one.text)]
            if len(jobs) > 1 and await self._pages.is_time_for(turn.scope, "skills", _DAY):
                await consider(turn, "reflection")

    async def _consider(self, turn: Turn, payload: Arguments) -> None:
        why, log = payload["why"], self._core.memory.log
        if why != "asked" and Manners.of(turn).silent:
            return
        talk = await log.recent(turn.scope, turn.conversation, 2 * _TALK if why == "reflection" else _TALK // 2)
        asking = await log.get(turn.scope, payload["entries"])
        if why == "habit":
            asking = await self._repeats(turn, asking)
            if not asking or len(asking) % _HABIT:  # after a refusal, it takes as many requests again
                return
        entries = sorted({one.id: one for one in (*asking, *talk)}.values(), key=lambda one: one.at)
        skills = await skills_here(turn)
        current = next((page for page in skills[::-1] if page.title == payload.get("name")), None)
        sections = [
            f"Why: {why}.",
            *([f"Tools used: {', '.join(payload['tools'])}."] if payload.get("tools") else []),
            f"Current version:\n{current.text}" if current else f"Other skills: {[page.title for page in skills]}",
            *(f"{one.speaker or 'You'}: {shortened(one.text, 1200)}" for one in entries),
        ]
        instructions = await turn.in_character(prompt(__package__, "draft"))
        draft = await self._core.models.ask(
            instructions, "\n".join(sections), Draft, purpose="skill", person=turn.person.id
        )
        if draft and slug(draft.name) and draft.description and draft.instructions:
            skill = Skill(current.title if current else slug(draft.name), draft.description[:1024], draft.instructions)
            rests_on = [*(one.id for one in entries), *(current.rests_on if current else ())]
            await turn.finish(lambda: self._offer(turn, skill, why, draft.change, rests_on))
        elif why == "asked":
            turn.say(turn.t("skills.not_drafted"))

    async def _repeats(self, turn: Turn, asking: Sequence[Entry]) -> list[Entry]:
        """The request, with the earlier ones like it."""
        if not asking:
            return []
        wanted = " ".join(terms(asking[0].text[:500]))
        items = await self._core.memory.recall(turn.scope, asking[0].text, "fast", 40)
        alike = [
            item.id
            for item in items
            if item.kind == "message"
            and _JOB.search(item.text)
            and fuzz.token_set_ratio(wanted, " ".join(terms(item.text[:500]))) >= _ALIKE
        ]
        return await self._core.memory.log.get(turn.scope, {asking[0].id, *alike})

    async def _offer(self, turn: Turn, skill: Skill, why: str, change: str, rests_on: list[str]) -> None:
        await write(turn, [skill.page(TRIAL, rests_on)], f"Draft a skill for trial ({why})")
        if page := await self._pages.get(turn.scope, path_of(skill.name, TRIAL)):
            heading = turn.t("skills.drafted", why=turn.t(f"skills.why_{why}"), name=skill.name)
            text = paragraphs(heading, change, Markup(skill.instructions[:1500]), turn.t("skills.on_trial"))
            turn.say(text, *decisions(turn, skill.name, page.version), rests_on=rests_on)
