"""Runs an export, an import and the learning that follows it as background jobs."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from adapters.events import Upload
from bot.core import Reply, Scheduler, Turn, say
from bot.core.replies import Delivery
from bot.core.services.shared.service import SharedThingService
from bot.core.speaking import say_if_resumed
from bot.features.transfer import formatting
from bot.features.transfer.exporter import Exporter, export_file_name
from bot.features.transfer.importer import BATCH
from bot.features.transfer.learner import ImportLearner
from bot.features.transfer.models import ExportData, ImportProgress, LearnImported
from bot.features.transfer.readers.bundle import Bundle
from bot.features.transfer.readers.records import ImportedMessage, ImportItem
from bot.features.transfer.repository import UploadRepository
from bot.features.transfer.service import TransferService, is_learning
from bot.infra.i18n import paragraphs
from bot.infra.models.spending import owners_import
from memory.memory import Memory

_VOLUME_BYTES = 7 * 2**20  # Discord takes files of up to 10 MB.
_BATCHES_A_JOB = 25


@dataclass
class TransferJobs:
    """A job that imports or learns does a little and queues the next, so that other people never wait long."""

    service: TransferService
    exporter: Exporter
    learner: ImportLearner
    uploads: UploadRepository
    memory: Memory
    scheduler: Scheduler
    shared: SharedThingService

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

    async def start_import(self, turn: Turn, progress: ImportProgress) -> None:
        if doubt := next((doubt for doubt in progress.date_doubts if doubt.assumed is None), None):
            return say(turn.unlogged, formatting.which_date(turn, progress, doubt))
        await self.shared.record_irreversible(turn, "import")
        say(turn, turn.t("transfer.begun", name=progress.name), Delivery(key=progress.file, progress_of=progress.file))
        return await self._queue_import(turn, progress)

    async def import_some(self, turn: Turn, progress: ImportProgress) -> None:
        content = await self.uploads.read(turn.person.id, progress.file)
        if not content:
            return say(turn, turn.t("transfer.lapsed", name=progress.name))
        await say_if_resumed(turn)
        bundle = await asyncio.to_thread(Bundle.of_upload, progress.name, content, turn.settings.max_unpacked_bytes)
        items = islice(bundle.with_dates_settled(progress.date_doubts).read(ZoneInfo(turn.zone)), progress.done, None)
        importer = self.service.importer(turn, progress.me, progress.tally, turn.t)
        for _ in range(_BATCHES_A_JOB):
            if not (batch := await asyncio.to_thread(list, islice(items, BATCH))):
                return await self._finish_import(turn, progress, bundle)
            await importer.take([each for each in batch if _belongs(each, progress.conversation)])
            progress.done += len(batch)
        bar = formatting.progress_bar(turn, progress.name, bundle.read_so_far / bundle.size)
        say(turn, bar, Delivery(progress_of=progress.file))
        return await turn.work.commit_and_finish(lambda: self._queue_import(turn, progress))

    async def learn_some(self, turn: Turn, job: LearnImported) -> None:
        with_model = job.with_model and is_learning(turn.person)
        with owners_import() if turn.is_owner else nullcontext():
            has_more = await self.learner.advance(turn, with_model=with_model)
        if has_more:
            await turn.work.commit_and_finish(lambda: self.service.learn_soon(turn, with_model=with_model))
        elif with_model:
            facts, questions = await self.memory.facts.list(turn.scope), await self.memory.facts.questions(turn.scope)
            say(turn, turn.t("transfer.learned", facts=len(facts), questions=len(questions)))
            await turn.work.commit_and_finish(lambda: self.service.set_learning(turn.person, False))

    async def _queue_import(self, turn: Turn, progress: ImportProgress) -> None:
        job = ImportProgress(**progress.model_dump())  # A button's payload would be stored under another name.
        await self.scheduler.schedule(turn.address, f"import:{progress.file}", job, turn.now)

    async def _finish_import(self, turn: Turn, progress: ImportProgress, bundle: Bundle) -> None:
        report = formatting.import_report(turn.t, progress.tally, bundle.formats)
        say(turn, paragraphs(report, formatting.dates_assumed(turn.t, progress.date_doubts)))
        if estimate := await self.service.left_to_learn(turn):
            say(turn, formatting.offer_to_learn(turn, estimate))
        else:
            await self.service.learn_soon(turn, with_model=False)
        await turn.work.commit_and_finish(lambda: self.uploads.discard(turn.person.id, progress.file))


def _belongs(item: ImportItem, conversation: str | None) -> bool:
    return conversation is None or not isinstance(item, ImportedMessage) or item.conversation == conversation
