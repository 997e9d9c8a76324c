"""Runs an import or an export as a series of short background jobs."""

import asyncio
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from adapters.events import Upload
from bot.core import Choice, PersonRepository, Question, Reply, Scheduler, Turn, UserContext, note_change, say
from bot.core.context import WEB
from bot.core.events import StopRequested
from bot.core.ports import CalendarImport
from bot.core.registry import PluginRegistry
from bot.core.replies import Delivery
from bot.core.speaking import say_if_resumed
from bot.features.transfer.exporter import Exporter, export_file_name
from bot.features.transfer.importer import BATCH, Importer
from bot.features.transfer.learner import ImportLearner
from bot.features.transfer.models import ExportData, ImportProgress, ImportTally, LearnImported, LearningChoice
from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.records import ImportedMessage, ImportItem
from bot.features.transfer.repository import UploadRepository
from bot.infra.database import Transactions
from bot.infra.models import Models
from memory.memory import Memory

_VOLUME_BYTES = 7 * 2**20  # Discord takes 10 MB
_BATCHES_A_JOB = 25


@dataclass
class TransferService:
    exporter: Exporter
    learner: ImportLearner
    uploads: UploadRepository
    calendar: CalendarImport
    memory: Memory
    models: Models
    people: PersonRepository
    registry: PluginRegistry
    scheduler: Scheduler
    transactions: Transactions

    def importer(self, user: UserContext, me: str, tally: ImportTally) -> Importer:
        parts = self.memory, self.people, self.calendar, self.learner, self.registry.personal_data, self.transactions
        return Importer(user, me, tally, *parts)

    async def export_soon(self, turn: Turn) -> None:
        if turn.to.platform == WEB:
            say(turn, turn.t("transfer.export_goes_to_chat"))
        await self.scheduler.schedule(turn.address, f"export:{turn.person.id}", ExportData(), turn.now)

    async def send_export(self, turn: Turn, _: ExportData) -> None:
        with TemporaryDirectory(prefix="kith-export-") as folder:
            volumes = await self.exporter.export(turn, Path(folder), _VOLUME_BYTES)
            for number, volume in enumerate(volumes, 1):
                name, text = export_file_name(turn), turn.t("transfer.exported")
                if len(volumes) > 1:
                    name = name.replace(".zip", f"-part-{number}.zip")
                    text = turn.t("transfer.exported_part", number=number, count=len(volumes))
                say(turn, Reply(text, upload=Upload(name=name, content=await asyncio.to_thread(volume.read_bytes))))
                await (turn.work.commit(turn.work.flush) if number < len(volumes) else turn.work.commit_and_finish())

    async def import_soon(self, turn: Turn, progress: ImportProgress) -> None:
        if not progress.done:
            note_change(turn)
            say(turn, turn.t("transfer.begun", name=progress.name), Delivery(key=progress.file, rewrites=progress.file))
        job = ImportProgress(**progress.model_dump())  # a button's payload is stored under another name
        await self.scheduler.schedule(turn.address, f"import:{progress.file}", job, turn.now)

    async def import_some(self, turn: Turn, progress: ImportProgress) -> None:
        content = await self.uploads.read(turn.person.id, progress.file)
        if not content:
            return say(turn, turn.t("transfer.lapsed", name=progress.name))
        await say_if_resumed(turn)
        limit = turn.settings.max_unpacked_bytes
        bundle = await asyncio.to_thread(Bundle.of_upload, progress.name, content, limit)
        found = islice(bundle.read(ZoneInfo(turn.zone)), progress.done, None)
        importer = self.importer(turn, progress.me, progress.tally)
        for _ in range(_BATCHES_A_JOB):
            if not (batch := await asyncio.to_thread(list, islice(found, BATCH))):
                say(turn, progress.tally.report(turn.t, bundle.formats))
                if not await self.offer_learning(turn):
                    await self._learn_soon(turn, with_model=False)
                return await turn.work.commit_and_finish(lambda: self.uploads.discard(turn.person.id, progress.file))
            await importer.take([each for each in batch if _belongs(each, progress.conversation)])
            progress.done += len(batch)
        share = bundle.read_so_far / bundle.size
        bar = f"{'▰' * round(10 * share):▱<10}"
        say(
            turn,
            turn.t("transfer.under_way", name=progress.name, bar=bar, share=f"{share:.0%}"),
            Delivery(rewrites=progress.file),
        )
        return await turn.work.commit_and_finish(lambda: self.import_soon(turn, progress))

    async def offer_learning(self, turn: Turn) -> bool:
        estimate = await self.learner.estimate(turn)
        if estimate.waiting and self.models.can.learn:
            choices = (
                Choice(turn.t(f"transfer.learn_{word}"), LearningChoice(now=word == "now")) for word in ("now", "later")
            )
            say(turn, Question(estimate.worded(turn.t), choices=list(choices)))
            return True
        return False

    async def decide_learning(self, turn: Turn, choice: LearningChoice) -> None:
        say(turn, turn.t("transfer.learning" if choice.now else "transfer.not_learning"))
        await self.people.prefer(turn.person, "studying", choice.now)
        await self._learn_soon(turn, with_model=choice.now)

    async def _learn_soon(self, turn: Turn, *, with_model: bool) -> None:
        await self.scheduler.schedule(
            turn.address,
            f"study:{turn.person.id}{turn.scope.room or ''}",
            LearnImported(with_model=with_model),
            turn.now,
        )

    async def learn_some(self, turn: Turn, job: LearnImported) -> None:
        """Each job does a little and queues the next, so other people's learning never waits long."""
        with_model = job.with_model and turn.person.preferences.get("studying", False)
        if await self.learner.advance(turn, with_model=with_model):
            await turn.work.commit_and_finish(lambda: self._learn_soon(turn, with_model=with_model))
        elif with_model:
            facts = self.memory.facts
            counts = {"facts": len(await facts.list(turn.scope)), "questions": len(await facts.questions(turn.scope))}
            say(turn, turn.t("transfer.learned", **counts))
            await turn.work.commit_and_finish(lambda: self.people.prefer(turn.person, "studying", False))

    async def stop_learning(self, stop: StopRequested) -> bool:
        turn = stop.turn
        studying = turn.person.preferences.get("studying", False)
        if studying and turn.room:
            studying = await self.memory.log.next_in_backlog(turn.scope) is not None
        if studying:
            await self.people.prefer(turn.person, "studying", False)
        return bool(studying)


def _belongs(item: ImportItem, conversation: str | None) -> bool:
    return conversation is None or not isinstance(item, ImportedMessage) or item.conversation == conversation
