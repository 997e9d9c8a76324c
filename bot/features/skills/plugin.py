"""Registers the skills feature."""

from bot.core import ChatCommand, Container, Handler, Hook, PersonalData, Plugin, Priority, Subscription
from bot.core.events import SpaceIdle, TaskFinished
from bot.core.ports import SkillDescriptions, ThingSource
from bot.features.skills.handlers import SKILLS_PHRASES, SkillHandlers
from bot.features.skills.learner import SkillLearner
from bot.features.skills.models import ConsiderSkill, RunTrial, SkillDecision
from bot.features.skills.prompt import SkillPrompt
from bot.features.skills.repository import TRIALS
from bot.features.skills.service import SkillService
from bot.features.skills.tools import SkillTools


def create(container: Container) -> Plugin:
    service, handlers, learner = container[SkillService], container[SkillHandlers], container[SkillLearner]
    tools = container[SkillTools].all()
    container.provide(SkillDescriptions, service)
    return Plugin(
        commands=[
            ChatCommand(
                "skills",
                handlers.command,
                private=False,
                atomic=False,
                phrases=SKILLS_PHRASES,
                logged=False,
                reads_with="",
            )
        ],
        actions=[Handler(SkillDecision, handlers.decide, logged=False)],
        jobs=[
            Handler(ConsiderSkill, learner.consider, atomic=False, logged=False),
            Handler(RunTrial, learner.run_trial, atomic=False, logged=False),
        ],
        subscriptions=[Subscription(TaskFinished, learner.on_task_finished), Subscription(SpaceIdle, learner.reflect)],
        tools=lambda _: tools,
        shared_things=ThingSource(container[SkillService].things),
        prompt=container[SkillPrompt].sections,
        attachment_readers=[Hook(handlers.read_attachments, Priority.EARLY)],
        personal_data=[PersonalData(TRIALS, text_fields=["material", "answer"])],
    )
