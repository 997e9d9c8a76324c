"""/dream, and the job that dreams while nobody is waiting."""

from bot.core.container import Core
from bot.core.context import Asker
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn, errand
from bot.features.memory.learning import announcer
from bot.features.wiki.folders import Folders, mirror_soon
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.jobs import Postpone, pools
from bot.infra.models import Tier
from memory.consolidation import ConsolidationOptions, Dream

_YIELD_SECONDS = 3
_MOST_YIELDS = 40  # a Kith that is never quiet must still dream
_COUNTED = ("read", "merged", "questioned", "redated", "archived", "pages")


def report(asker: Asker, dream: Dream | None) -> Markup:
    if dream is None:
        return asker.t("wiki.nothing_new")
    lines = [asker.t(f"wiki.dream_{what}", count=dream.counts[what]) for what in _COUNTED if dream.counts.get(what)]
    return paragraphs(asker.t("wiki.dreamt"), bullets(lines), asker.t("wiki.dream_more" if dream.more else "wiki.see"))


async def begin(asker: Asker, *, asked: bool) -> str:
    """Each space has one lane, so that its dreams never overlap. Returns its name."""
    lane, payload = f"dream:{asker.scope.space}", {"for": asker.address.model_dump(), "asked": asked}
    await asker.core.queue.push(lane, "dream", payload, pool=pools.BACKGROUND, person=asker.person.id)
    return lane


class Dreaming:
    def __init__(self, core: Core, folders: Folders) -> None:
        self._core = core
        self._mirror = folders.mirror

    def feature(self) -> Feature:
        return Feature(
            commands={"dream": ChatCommand(self._command, personal=False)},
            actions={"dream.undo": Action(self._undo)},
            jobs={"dream": errand(self._core, self._dream, atomic=False)},
            shortcut=shortcut_for(
                "dream",
                (r"dream(?: now)?|(?:tidy|clean) up (?:your|my|our) memor(?:y|ies)|整理一?下?(?:你的|我的)?记忆", ""),
                (r"(?:update|publish|rebuild|write) (?:the|my|our) wiki|更新(?:维基|知识库)", ""),
                (r"undo (?:the|your|that) (?:last )?dream|撤销(?:上次的?)?整理", "undo"),
            ),
            on_idle=self._on_idle,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        if words.lower() in ("undo", "撤销"):
            await self._undo(turn, {})
        elif words.lower() in ("report", "last", "报告"):
            turn.say(report(turn, await self._core.memory.dreams.latest(turn.scope)))
        else:
            await begin(turn, asked=True)

    async def _on_idle(self, turn: Turn) -> None:
        await begin(turn, asked=False)

    async def _dream(self, turn: Turn, payload: Arguments) -> None:
        core = self._core

        async def pause() -> None:
            for platform in core.channels if turn.run.job.postponed < _MOST_YIELDS else ():
                if await core.queue.backlog(pools.turns(platform), 1):
                    raise Postpone(_YIELD_SECONDS)

        night = ConsolidationOptions(
            judge=core.memory.reader if core.models.background_tier is Tier.FULL else None,
            zone=turn.zone,
            words=lambda key: turn.t(f"wiki.{key}"),
            on_change=announcer(turn, asked=False),
            pause=pause,
            most_calls=core.settings.dream_calls,
        )
        await self._mirror.sync(turn.scope.space)
        dream = await core.memory.dreams.dream(turn.scope, night)
        await self._mirror.sync(turn.scope.space)
        if payload["asked"]:
            undo = [Choice(turn.t("wiki.undo"), "dream.undo", {"id": dream.id})] if dream else []
            turn.say(report(turn, dream), *undo)

    async def _undo(self, turn: Turn, arguments: Arguments) -> None:
        undone = await self._core.memory.dreams.undo(turn.scope, arguments.get("id"))
        await mirror_soon(turn)
        turn.say(turn.t("wiki.undone" if undone else "wiki.nothing_to_undo"))
