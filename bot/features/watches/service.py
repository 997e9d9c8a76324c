"""/watch: starting, listing and stopping."""

import asyncio
import re
from functools import partial
from pathlib import Path

from rapidfuzz import fuzz, utils

from adapters.events import Command
from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, ChatCommand, Feature
from bot.core.tools import SHOWN, Call, Fault, Input, Permission, ToolFailed, tool
from bot.core.turn import Turn, errand
from bot.features.documents.formats import Unreadable
from bot.features.documents.parsing import Parsed
from bot.features.documents.service import ADDRESS, Saving, address_in
from bot.features.watches.changes import take_change
from bot.features.watches.models import WATCHES, Watch, kept_in
from bot.features.watches.polling import Looking, validators
from bot.features.watches.proposals import lapse, leave_fact, update_fact
from bot.infra.http import FetchFailed
from bot.infra.i18n import Markup, bullets, paragraphs
from bot.infra.records import Records
from memory.documents import Saved

_MOST_WATCHES = 100
_STOP = re.compile(r"(?:stop|off|remove|cancel|停止|取消)(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


class WatchPage(Input):
    """Watch or monitor a web page, a feed or a calendar, and tell the person whenever it changes."""

    url: str


class Watching:
    def __init__(self, core: Core, saving: Saving) -> None:
        self._core = core
        self._saving = saving
        self._looking = Looking(core, saving)
        self._watches = Records(core.store, WATCHES, Watch)
        saving.as_new_version = self._new_version

    def feature(self) -> Feature:
        tools = [tool("watch_page", WatchPage, self._watch_tool, Permission.CHANGE, address="url", seconds=180)]
        return Feature(
            commands={"watch": ChatCommand(self._command, personal=False, atomic=False)},
            actions={"watch.update": Action(update_fact, atomic=False), "watch.leave": Action(leave_fact)},
            jobs={
                "watch": errand(self._core, self._looking.look, atomic=False),
                "watch.lapse": errand(self._core, lapse),
            },
            owned=[WATCHES],
            shortcut=shortcut_for(
                "watch",
                (
                    rf"(?:watch(?= (?:this|the) (?:page|feed)| http)|monitor|keep an eye on|关注|监控)"
                    rf"(?: this| the|这个)?(?: page| feed|网页)?[:： ]*({ADDRESS})",
                    r"\1",
                ),
                (rf"(?:tell me|let (?:me|us) know) (?:if|when) ({ADDRESS}) changes", r"\1"),
                (r"(?:stop watching |不再关注)(.+)", r"stop \1"),
                (r"what are you watching|你在关注什么", ""),
                (r"(?:watch|monitor|keep an eye on) (?:the|my|our) (.{3,80})", r"\1"),
            ),
            tools=lambda _: tools,
            service=self._looking.follow_folders,
        )

    async def _command(self, turn: Turn, words: str) -> None:
        documents = self._core.memory.documents
        if attached := await self._saving.attached(turn):
            for saved in attached:
                turn.say(await self._start(turn, saved))
        elif not words:
            watches = await self._here(turn)
            listed = bullets(
                [one.title if one.title == one.target else f"{one.title} ({one.target})" for one in watches]
            )
            turn.say(paragraphs(listed or turn.t("watching.none"), turn.t("watching.how")))
        elif stop := _STOP.fullmatch(words):
            await self._stop(turn, stop[1] or "")
        elif url := address_in(words):
            await self._saving.explaining(turn, url, partial(self._link, turn, url))
        elif words.startswith(("/", "~")) or words[1:3] == ":\\":
            await self._folder(turn, words)
        elif known := await documents.named(turn.scope, words):
            turn.say(await self._start(turn, known))
        else:
            turn.not_found(turn.t("watching.how"))

    async def _link(self, turn: Turn, url: str) -> str:
        saved, page = await self._saving.link(turn, url)
        turn.say(text := await self._start(turn, saved, validators(page)))
        return text

    async def _start(self, turn: Turn, saved: Saved, conditions: dict[str, str] | None = None) -> Markup:
        source = await self._saving.source(turn, saved.origin or saved.title)
        watch = Watch(
            person=turn.person.id,
            kind="link" if "://" in saved.origin else "upload",
            target=saved.origin or saved.title,
            title=saved.title,
            room=turn.scope.room,
            document=saved.id,
            validators=conditions or {},
            rests_on=[saved.id, source.id],
        )
        return await self._add(turn, watch)

    async def _folder(self, turn: Turn, words: str) -> None:
        if not (turn.is_owner and isinstance(turn.event, Command)):
            return turn.say(turn.t("watching.owners_only"))
        folder = await asyncio.to_thread(lambda: Path(words.replace("\0", "")).expanduser().resolve())
        home = await asyncio.to_thread(self._core.settings.home.resolve)
        if not await asyncio.to_thread(folder.is_dir):
            return turn.say(turn.t("watching.no_folder"))
        if folder.is_relative_to(home) or home.is_relative_to(folder):  # it holds everyone's pages
            return turn.say(turn.t("watching.own_home"))
        source = await self._saving.source(turn, str(folder))
        named = {"target": str(folder), "title": folder.name, "room": turn.scope.room, "rests_on": [source.id]}
        return turn.say(
            await self._add(turn, Watch.model_validate({"person": turn.person.id, "kind": "folder", **named}))
        )

    async def _add(self, turn: Turn, watch: Watch) -> Markup:
        async def work() -> Markup:
            others = await self._here(turn)
            if all(other.target != watch.target for other in others):
                if len(others) >= _MOST_WATCHES:
                    return turn.t("watching.full", limit=_MOST_WATCHES)
                await self._watches.save(watch)
                if watch.kind != "upload":
                    first = turn.now if watch.kind == "folder" else turn.now + watch.wait
                    await turn.later(watch.timer, "watch", {"id": watch.id}, first)
            return turn.t(f"watching.started_{watch.kind}", title=watch.title)

        return await self._core.store.transaction(work)

    async def _stop(self, turn: Turn, words: str) -> None:
        def likeness(watch: Watch) -> float:
            near = fuzz.partial_ratio(words, f"{watch.title} {watch.target}", processor=utils.default_process)
            return near + (words == watch.target)

        watches = await self._here(turn)
        best = max(watches, key=likeness, default=None)
        if best is None or not (likeness(best) >= 85 or (len(watches) == 1 and not words)):
            return turn.not_found(turn.t("watching.no_such"))
        await self._watches.delete(best)
        await self._core.queue.cancel(best.timer)
        return turn.say(turn.t("watching.stopped", title=best.title))

    async def _new_version(self, turn: Turn, name: str, parsed: Parsed) -> bool:
        for watch in await self._here(turn):
            if watch.kind == "upload" and watch.target == name:
                if not await take_change(
                    turn, await self._core.memory.documents.get(turn.scope, watch.document), parsed
                ):
                    turn.say(turn.t("watching.same", title=name))
                return True
        return False

    async def _watch_tool(self, call: Call, given: WatchPage) -> str:
        call.taint()  # the title is the page's own text
        try:
            return SHOWN + await self._link(call.turn, given.url)
        except (FetchFailed, Unreadable) as error:
            raise ToolFailed(Fault.UNAVAILABLE, str(error)) from None

    async def _here(self, turn: Turn) -> list[Watch]:
        return await self._watches.find(kept_in(turn.scope))
