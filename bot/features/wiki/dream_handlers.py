"""/dream, its button, and the job that runs a dream."""

import re
from dataclasses import dataclass

from bot.core import Choice, Phrases, Question, Turn, say
from bot.features.wiki import formatting
from bot.features.wiki.consolidation import ConsolidationService
from bot.features.wiki.models import Consolidate, UndoConsolidation
from memory.memory import Memory

DREAM_PHRASES = Phrases(
    (r"dream(?: now)?|(?:tidy|clean) up (?:your|my|our) memor(?:y|ies)|整理一?下?(?:你的|我的)?记忆", ""),
    (r"(?:update|publish|rebuild|write) (?:the|my|our) wiki|更新(?:维基|知识库)", ""),
    (r"undo (?:the|your|that) (?:last )?dream|撤销(?:上次的?)?整理", "undo"),
)


@dataclass
class DreamHandlers:
    service: ConsolidationService
    memory: Memory

    async def command(self, turn: Turn, words: str) -> None:
        if undo := re.fullmatch(r"(?i)(?:undo|撤销) ?(\d{1,6})?", words):
            undone = await self.service.undo_numbered(turn, int(undo[1]) if undo[1] else None)
            say(turn, formatting.dream_undone(turn, undone))
        elif words.lower() in ("report", "last", "报告"):
            say(turn, formatting.consolidation_report(turn, await self.memory.dreams.latest(turn.scope)))
        elif words.lower() in ("history", "历史"):
            say(turn, formatting.past_dreams(turn, await self.memory.dreams.number(turn.scope)))
        else:
            await self.service.start(turn, asked=True)

    async def undo(self, turn: Turn, button: UndoConsolidation) -> None:
        say(turn, formatting.dream_undone(turn, await self.service.undo(turn, button.id)))

    async def run(self, turn: Turn, job: Consolidate) -> None:
        dream = await self.service.run(turn, with_prose=job.asked or job.with_prose)
        if job.asked:
            undo = [Choice(turn.t("wiki.undo"), UndoConsolidation(id=dream.id))] if dream else []
            say(turn, Question(formatting.consolidation_report(turn, dream), choices=undo))
            if dream:
                await turn.work.commit_and_finish(lambda: self.service.record_asked(turn, dream))
