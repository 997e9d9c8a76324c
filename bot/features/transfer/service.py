"""/export, /import, and files that are sent in a private chat. The work is done in short background jobs."""

import asyncio
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from adapters.channel import TooLarge
from adapters.events import Attachment, DeliveryError, Upload
from bot.core.container import Core
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.questions.models import Choice
from bot.core.turn import Turn, errand
from bot.features.transfer.exporter import export, file_name
from bot.features.transfer.importer import BATCH, Importer, Tally
from bot.features.transfer.learner import WAITING_NOTES, Studies
from bot.features.transfer.readers.bundle import Bundle, may_be_importable
from bot.features.transfer.readers.records import Unreadable, fingerprint
from bot.infra.i18n import shortened
from bot.infra.records import PURGE, Owned, Records, owned

UPLOADS = owned("uploads", PURGE)

_KEPT = timedelta(days=1)
_PIECE_BYTES = 4 * 2**20
_VOLUME_BYTES = 7 * 2**20  # Discord takes 10 MB
_BATCHES_A_JOB = 25
_SPEAKER_BUTTONS = 8


class Piece(Owned):
    """Of a file that is being imported, so that any worker can go on with it."""

    file: str
    content: bytes


class Progress(BaseModel):
    file: str
    name: str
    me: str = ""
    done: int = 0
    tally: Tally = Tally()


class Moving:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pieces = Records(core.store, UPLOADS, Piece)

    def feature(self) -> Feature:
        job = partial(errand, self._core, atomic=False)
        return Feature(
            commands={"export": ChatCommand(self._export_soon), "import": ChatCommand(self._command, atomic=False)},
            actions={"import.speaker": Action(self._go_on), "import.learn": Action(self._decide)},
            jobs={"export": job(self._export), "import": job(self._import), "study": job(self._study)},
            owned=[UPLOADS, WAITING_NOTES],
            shortcut=shortcut_for(
                "export",
                (r"(?:export|download|send me) (?:all )?(?:of )?my (?:data|memory|memories)", ""),
                (
                    r"导出我的(?:所有|全部)?(?:数据|记忆)",
                    "",
                ),
            ),
            intake=self._intake,
            on_stop=self._stop,
        )

    async def _export_soon(self, turn: Turn, _: str) -> None:
        await turn.later(f"export:{turn.person.id}", "export", {}, turn.now)

    async def _export(self, turn: Turn, payload: Arguments) -> None:
        with TemporaryDirectory(prefix="kith-export-") as folder:
            volumes = await export(turn, Path(folder), _VOLUME_BYTES)
            for number, volume in enumerate(volumes, 1):
                name, text = file_name(turn), turn.t("moving.exported")
                if len(volumes) > 1:
                    name = name.replace(".zip", f"-part-{number}.zip")
                    text = turn.t("moving.exported_part", number=number, count=len(volumes))
                turn.say(text, upload=Upload(name=name, content=await asyncio.to_thread(volume.read_bytes)))
                await turn.step(turn.flush, last=number == len(volumes))

    async def _command(self, turn: Turn, _: str) -> None:
        await self._intake(turn)
        if not turn.run.finished and (turn.attachments or not await self._offer_learning(turn)):
            turn.say(turn.t("moving.unknown" if turn.attachments else "moving.how"))

    async def _intake(self, turn: Turn) -> None:
        """In a room a file is the room's, and an import is one person's."""
        files = [each for each in turn.attachments if may_be_importable(each.name)] if turn.room is None else []
        taken = [progress for file in files if (progress := await self._keep(turn, file))]

        async def begin() -> None:
            for progress, choices in taken:
                if choices:
                    turn.say(turn.t("moving.who", name=progress.name), *choices)
                else:
                    await self._go_on(turn, progress.model_dump())

        if taken:
            await turn.finish(begin)

    async def _keep(self, turn: Turn, file: Attachment) -> tuple[Progress, list[Choice]] | None:
        """With the speakers to choose from, if that is not plain. None leaves the file to other features."""
        settings = self._core.settings
        try:
            content = await self._core.channels[turn.to.platform].download(file, settings.max_attachment_bytes)
            bundle = await asyncio.to_thread(Bundle.of_upload, file.name, content, settings.max_unpacked_bytes)
        except (TooLarge, Unreadable) as error:
            if isinstance(error, TooLarge) or error.reason == "too_large":
                turn.say(turn.t("moving.use_the_command", name=file.name))
            return None
        except DeliveryError:
            return None
        progress = Progress(file=fingerprint(turn.run.job.key, file.reference), name=file.name)
        for start in range(0, len(content), _PIECE_BYTES):
            piece = content[start : start + _PIECE_BYTES]
            id = f"{progress.file}:{start:012}"
            await self._pieces.save(Piece(id=id, person=turn.person.id, file=progress.file, content=piece), keep=_KEPT)
        speakers = await asyncio.to_thread(bundle.speakers)
        accounts = [account.id for account in turn.person.accounts if account.platform == "telegram"]
        if (me := await asyncio.to_thread(bundle.evident, speakers, accounts)) is not None:
            return progress.model_copy(update={"me": me}), []
        labels = {each.id: shortened(each.name, 30) for each in speakers[:_SPEAKER_BUTTONS]} | {
            "": turn.t("moving.nobody")
        }
        return progress, [
            Choice(label, "import.speaker", progress.model_dump() | {"me": id}) for id, label in labels.items()
        ]

    async def _go_on(self, turn: Turn, progress: Arguments) -> None:
        if not progress["done"]:
            turn.say(turn.t("moving.begun", name=progress["name"]), key=progress["file"], rewrites=progress["file"])
        await turn.later(f"import:{progress['file']}", "import", progress, turn.now)

    async def _import(self, turn: Turn, payload: Arguments) -> None:
        progress = Progress.model_validate(payload)
        whole = {"person": turn.person.id, "file": progress.file}
        content = b"".join(piece.content for piece in await self._pieces.find(whole, sort="id"))
        if not content:
            return turn.say(turn.t("moving.lapsed", name=progress.name))
        limit = self._core.settings.max_unpacked_bytes
        bundle = await asyncio.to_thread(Bundle.of_upload, progress.name, content, limit)
        found = islice(bundle.read(ZoneInfo(turn.zone)), progress.done, None)
        importer = Importer(turn, progress.me, progress.tally)
        for _ in range(_BATCHES_A_JOB):
            if not (batch := await asyncio.to_thread(list, islice(found, BATCH))):
                turn.say(progress.tally.report(turn.t, bundle.formats))
                if not await self._offer_learning(turn):
                    await self._study_soon(turn, with_model=False)
                return await turn.finish(lambda: self._pieces.collection.delete_many(whole))
            await importer.take(batch)
            progress.done += len(batch)
        share = bundle.read_so_far / bundle.size
        bar = f"{'▰' * round(10 * share):▱<10}"
        turn.say(turn.t("moving.under_way", name=progress.name, bar=bar, share=f"{share:.0%}"), rewrites=progress.file)
        return await turn.finish(lambda: self._go_on(turn, progress.model_dump()))

    async def _offer_learning(self, turn: Turn) -> bool:
        studies = Studies(turn)
        estimate = await studies.estimate()
        if estimate.waiting and studies.has_model:
            choices = (
                Choice(turn.t(f"moving.learn_{word}"), "import.learn", {"now": word == "now"})
                for word in ("now", "later")
            )
            turn.say(estimate.worded(turn.t), *choices)
            return True
        return False

    async def _decide(self, turn: Turn, arguments: Arguments) -> None:
        turn.say(turn.t("moving.learning" if arguments["now"] else "moving.not_learning"))
        await self._core.people.prefer(turn.person, "studying", arguments["now"])
        await self._study_soon(turn, with_model=arguments["now"])

    async def _study_soon(self, turn: Turn, *, with_model: bool) -> None:
        await turn.later(f"study:{turn.person.id}", "study", {"with_model": with_model}, turn.now)

    async def _study(self, turn: Turn, payload: Arguments) -> None:
        """Each slice goes to the back of the line, so other people's learning waits for one at most."""
        with_model = payload["with_model"] and turn.person.preferences.get("studying", False)
        if await Studies(turn).advance(with_model=with_model):
            await turn.finish(lambda: self._study_soon(turn, with_model=with_model))
        elif with_model:
            facts = self._core.memory.facts
            counts = {"facts": len(await facts.list(turn.scope)), "questions": len(await facts.questions(turn.scope))}
            turn.say(turn.t("moving.learned", **counts))
            await turn.finish(lambda: self._core.people.prefer(turn.person, "studying", False))

    async def _stop(self, turn: Turn) -> bool:
        studying = turn.room is None and turn.person.preferences.get("studying", False)
        if studying:
            await self._core.people.prefer(turn.person, "studying", False)
        return bool(studying)
