"""How a skill comes about and improves. Whatever Kith drafts goes on trial, and only a person keeps it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from pydantic import BaseModel
from rapidfuzz import fuzz

from bot.core import Question, Scheduler, Turn, say
from bot.core.events import SpaceIdle, TaskFinished
from bot.core.replies import BY_MODEL
from bot.core.services.pages import PageService
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.prompts import PromptService
from bot.features.skills.format import KEPT, TRIAL, Skill, path_of, slug
from bot.features.skills.formatting import decisions
from bot.features.skills.models import ConsiderSkill, RunTrial, Trial
from bot.features.skills.prompt import skill_from_tags, skill_prompt, skills_in
from bot.features.skills.repository import TrialRepository
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.infra.models import ChatMessage, CompletionRequest, Declined, Models
from bot.infra.prompts import prompt
from memory import Entry
from memory.memory import Memory
from memory.pages import Page
from memory.text.terms import terms

_REQUESTS_FOR_A_HABIT = 3
_QUOTED_CHARACTERS = 1500
_LEAST_SIMILARITY = 75
_HARD_STEPS = 4
_RECENT_ENTRIES, _REFLECTED_ENTRIES = 8, 32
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


class SkillDraft(BaseModel):
    name: str = ""
    description: str = ""
    instructions: str = ""
    change: str = ""


@dataclass
class SkillLearner:
    trials: TrialRepository
    memory: Memory
    models: Models
    page_service: PageService
    prompts: PromptService
    scheduler: Scheduler
    visibility: VisibilityService

    async def consider_later(self, turn: Turn, job: ConsiderSkill) -> None:
        """Queues a job that may draft a skill. It may be called in a transaction."""
        if job.why == "asked":
            await self.page_service.require(turn, _trial_of(job.name))
        elif not await self.page_service.may_learn(turn, _trial_of(job.name)):
            return
        job = job.model_copy(update={"entries": turn.derived_from})
        await self.scheduler.enqueue(turn.address, f"skills:{turn.scope.space}", job)

    async def on_task_finished(self, task: TaskFinished) -> None:
        """Counts uses and feedback, and queues drafts. The wording is checked first, so a plain turn costs no query."""
        if not self.models.can.use_tools:
            return
        name, request = skill_from_tags(task.tags), task.asked[:2000]
        if _CORRECTION.search(request) or (_PRAISE.match(request) and skill_from_tags(task.earlier_tags)):
            await self._record_feedback(task.turn, skill_from_tags(task.earlier_tags), request)
        elif name:
            await self._record_use(task, name)
        elif task.outcome == "finished" and len(task.tools_used) >= _HARD_STEPS:
            await self.consider_later(task.turn, ConsiderSkill(why="hard", tools=task.tools_used))
        elif task.outcome == "finished" and _JOB.search(request):
            await self.consider_later(task.turn, ConsiderSkill(why="habit"))

    async def _record_feedback(self, turn: Turn, name: str | None, request: str) -> None:
        liked = not _CORRECTION.search(request)
        if name and (kept := await self.memory.pages.get(turn.scope, path_of(name, KEPT))):
            await self.memory.pages.count(turn.scope, kept, "liked" if liked else "corrected")
        if not liked and (name or _JOB.search(request)):
            await self.consider_later(turn, ConsiderSkill(why="feedback", name=name))

    async def _record_use(self, task: TaskFinished, name: str) -> None:
        turn, answer = task.turn, task.reply
        if task.outcome == "waiting":
            return
        for page in await self.memory.pages.some(turn.scope, [path_of(name, KEPT), path_of(name, TRIAL)]):
            if page.path.endswith(KEPT):
                await self.memory.pages.count(turn.scope, page, "uses")
                await self.memory.pages.count(turn.scope, page, task.outcome)
            elif answer:
                transcript = "\n\n".join(f"[{line.role}] {line.text}" for line in task.transcript if line.text)
                kept = await self.memory.pages.get(turn.scope, path_of(name, KEPT))
                talk = await self.memory.log.recent(turn.scope, turn.conversation, _RECENT_ENTRIES)
                before = [entry for entry in talk if entry.id not in turn.derived_from and entry.text != answer]
                earlier = "".join(
                    f"[earlier, {entry.speaker or 'you'}] {shortened(entry.text, 1200)}\n\n" for entry in before
                )
                material = earlier + (transcript.replace(skill_prompt(kept), "") if kept else transcript)
                shown = [*turn.work.shown, *(entry.id for entry in before)]
                trial = Trial(
                    person=turn.person.id,
                    room=turn.scope.room,
                    name=name,
                    material=material,
                    answer=answer,
                    drawn_from=list(turn.drawn_from),
                    at=turn.now,
                    derived_from=turn.derived_from,
                    shown=shown,
                )
                await self.trials.save(trial, keep=_DAY)
                await self.scheduler.schedule(turn.address, f"trial:{trial.id}", RunTrial(id=trial.id), turn.now)

    async def run_trial(self, turn: Turn, job: RunTrial) -> None:
        trial = await self.trials.get(turn.person.id, job.id)
        page = trial and await self.memory.pages.get(turn.scope, path_of(trial.name, TRIAL))
        if not (trial and page):
            return None
        scope = await self.visibility.scope(turn) if trial.drawn_from else turn.scope
        if not scope.may_show(trial.room, trial.at or turn.now, trial.drawn_from):  # The room has gained a reader.
            return await self.trials.delete(trial)
        instructions = await self.prompts.in_character(turn, prompt(__package__, "trial"))
        message = ChatMessage(role="user", text=f"{skill_prompt(page)}\n\n{trial.material}")
        try:
            reply = await self.models.reply(
                CompletionRequest(instructions, [message], turn.person.id, "trial", room=turn.scope.room)
            )
        except Declined:
            return await self.trials.delete(trial)

        async def show() -> None:
            await self.trials.delete(trial)
            old = _excerpt(trial.answer)
            sides = turn.t("skills.old_result"), old, turn.t("skills.new_result"), Markup(reply.line.text)
            text = paragraphs(turn.t("skills.compare", name=trial.name), *sides)
            turn.work.shown = [*trial.shown, *page.sources]
            choices = decisions(turn, trial.name, page.version)
            say(turn, Question(text, trial.derived_from, choices=choices, searchable=True))

        return await turn.work.commit_and_finish(show)

    async def reflect(self, idle: SpaceIdle) -> None:
        """Has the model read the day's talk, in any language. The patterns above only bring a draft sooner."""
        turn = idle.turn
        if self.models.can.reason:
            talk = await self.memory.log.recent(turn.scope, turn.conversation, _REFLECTED_ENTRIES)
            # Kith's own confirmations hold nothing to make a skill of.
            answers = sum(BY_MODEL in entry.details and turn.now - entry.at < _DAY for entry in talk)
            if answers > 1 and await self.memory.pages.is_time_for(turn.scope, "skills", _DAY):
                await self.consider_later(turn, ConsiderSkill(why="reflection"))

    async def consider(self, turn: Turn, job: ConsiderSkill) -> None:
        why, log = job.why, self.memory.log
        if why != "asked" and turn.person.is_silent:
            return
        count = _REFLECTED_ENTRIES if why == "reflection" else _RECENT_ENTRIES
        talk = await log.recent(turn.scope, turn.conversation, count)
        requests = await log.get(turn.scope, job.entries)
        if why == "habit":
            requests = await self._similar_requests(turn, requests)
            # After a refusal, it takes as many requests again.
            if not requests or len(requests) % _REQUESTS_FOR_A_HABIT:
                return
        entries = sorted({entry.id: entry for entry in (*requests, *talk)}.values(), key=lambda entry: entry.at)
        skills = await skills_in(self.memory, turn.scope)
        current = next((page for page in skills[::-1] if page.title == job.name), None)
        sections = [
            f"Why: {why}.",
            *([f"Tools used: {', '.join(job.tools)}."] if job.tools else []),
            f"Current version:\n{current.text}" if current else f"Other skills: {[page.title for page in skills]}",
            *(f"{entry.speaker or 'You'}: {shortened(entry.text, 1200)}" for entry in entries),
        ]
        instructions = await self.prompts.in_character(turn, prompt(__package__, "draft"))
        draft = await self.models.ask(
            instructions, "\n".join(sections), SkillDraft, purpose="skill", person=turn.person.id, room=turn.scope.room
        )
        if draft and slug(draft.name) and draft.description and draft.instructions:
            skill = Skill(current.title if current else slug(draft.name), draft.description[:1024], draft.instructions)
            derived_from = [*(entry.id for entry in requests), *(current.derived_from if current else ())]
            turn.work.shown = [*(entry.id for entry in talk), *(current.sources if current else ())]
            await turn.work.commit_and_finish(lambda: self._offer(turn, skill, why, draft.change, derived_from))
        elif why == "asked":
            say(turn, turn.t("skills.not_drafted"))

    async def _similar_requests(self, turn: Turn, requests: Sequence[Entry]) -> list[Entry]:
        """Returns the request and the earlier ones like it."""
        if not requests:
            return []
        wanted = " ".join(terms(requests[0].text[:500]))
        items = await self.memory.recall(turn.scope, requests[0].text, "fast", 40)
        alike = [
            item.id
            for item in items
            if item.kind == "message"
            and _JOB.search(item.text)
            and fuzz.token_set_ratio(wanted, " ".join(terms(item.text[:500]))) >= _LEAST_SIMILARITY
        ]
        return await self.memory.log.get(turn.scope, {requests[0].id, *alike})

    async def _offer(self, turn: Turn, skill: Skill, why: str, change: str, derived_from: list[str]) -> None:
        draft, reason = skill.page(TRIAL, derived_from, turn.work.shown), f"Draft a skill for trial ({why})"
        if why == "asked":
            await self.page_service.write(replace(turn, cause="request"), [draft], reason)
        elif await self.page_service.may_learn(turn, draft):
            await self.page_service.write_unchecked(turn.scope, [draft], reason, by_kith=True)
        else:
            return
        if page := await self.memory.pages.get(turn.scope, path_of(skill.name, TRIAL)):
            heading = turn.t("skills.drafted", why=turn.t(f"skills.why_{why}"), name=skill.name)
            text = paragraphs(heading, change, _excerpt(skill.instructions), turn.t("skills.on_trial"))
            say(turn, Question(text, derived_from, choices=decisions(turn, skill.name, page.version), searchable=True))


def _trial_of(name: str | None) -> Page:
    """Returns the page of a skill's draft, with no title if the skill has no name yet."""
    return Page(path=path_of(name or "", TRIAL))


def _excerpt(text: str) -> Markup:
    return Markup(text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}…")
