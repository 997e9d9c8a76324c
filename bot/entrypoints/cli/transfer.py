"""The commands `kith import` and `kith export`."""

import asyncio
import shutil
import sys
import zipfile
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.progress import Progress

from adapters.common.markdown import plain
from bot.app import Kith, open_kith
from bot.core import UserContext
from bot.core.turn_factory import TurnFactory
from bot.entrypoints.cli.acting import acting_person, without_model
from bot.entrypoints.cli.console import ask, printable
from bot.features.transfer import formatting
from bot.features.transfer.exporter import Exporter, export_file_name
from bot.features.transfer.importer import BATCH
from bot.features.transfer.learner import ImportLearner
from bot.features.transfer.models import Estimate, ImportTally
from bot.features.transfer.readers.bundle import OWN_FILE, Bundle
from bot.features.transfer.readers.records import Speaker, UnknownFormat
from bot.features.transfer.readers.written_dates import DateDoubt
from bot.features.transfer.service import TransferService, regions_of
from bot.infra.errors import SetupError
from bot.infra.i18n import Translator, paragraphs
from bot.infra.models.spending import owners_import
from bot.infra.settings import Settings
from memory import ModelUnavailable

_MOST_TOKENS_WITHOUT_ASKING = 200_000  # A script that gives neither --learn nor --no-learn may spend this much.
_LISTED_SPEAKERS = 20


async def import_file(
    settings: Settings, path: Path, who: str | None, me: str | None, learn: bool | None, date_order: str | None
) -> None:
    try:
        bundle = await asyncio.to_thread(Bundle.of_path, path, settings.max_import_bytes)
    except UnknownFormat as error:
        raise SetupError(f"{path}: {plain(formatting.refusal(Translator('en'), error))}") from None
    async with open_kith(settings.without_models() if learn is False else settings, wait_for_downloads=True) as kith:
        user = kith.get(TurnFactory).user(await acting_person(kith, who))
        speaker = await _speaker(bundle, user, me)
        importer = kith.get(TransferService).importer(user, speaker, ImportTally(), Translator("en"))
        doubts = [
            _settled(doubt, date_order)
            for doubt in await asyncio.to_thread(bundle.date_doubts, regions_of(user), user.now)
        ]
        records = bundle.with_dates_settled(doubts).read(ZoneInfo(user.zone))
        with _progress_bar() as bar:
            reading = bar.add_task("Importing", total=bundle.size)
            while batch := await asyncio.to_thread(list, islice(records, BATCH)):
                await importer.take(batch)
                bar.update(reading, completed=bundle.read_so_far)
        report = formatting.import_report(Translator("en"), importer.tally, bundle.formats)
        _print(paragraphs(report, formatting.dates_assumed(Translator("en"), doubts)))
        await _learn(kith, user, learn)


async def _speaker(bundle: Bundle, user: UserContext, given: str | None) -> str:
    """Returns the id of the speaker in the file who is the user, or "" for nobody. It asks if need be."""
    speakers = await asyncio.to_thread(bundle.speakers)
    if given is not None and speakers:
        speaker_id = "" if given == "nobody" else _find_speaker(speakers, given)
    else:
        speaker_id = await asyncio.to_thread(bundle.own_speaker, speakers, user.person.accounts)
    listed = ", ".join(f"{printable(each.name)} ({printable(each.id)})" for each in speakers[:_LISTED_SPEAKERS])
    listed += f" and {len(speakers) - _LISTED_SPEAKERS} more" if speakers[_LISTED_SPEAKERS:] else ""
    if speaker_id is None and sys.stdin.isatty():
        answer = ask(f"Which speaker is you? {listed}, or nobody")
        speaker_id = "" if answer == "nobody" else _find_speaker(speakers, answer)
    elif speaker_id is None and given is None:
        speaker_id = _find_speaker(speakers, user.person.name)
    if speaker_id is None:
        raise SetupError(f"Say which speaker is you, with --me and a name or an id: {listed}, or nobody.")
    return speaker_id


def _settled(doubt: DateDoubt, given: str | None) -> DateDoubt:
    """Asks for the order of a chat's dates, unless it was given or the person's region gives it."""
    if chosen := [order for order in doubt.readings if order.lower() == given]:
        return doubt.model_copy(update={"assumed": chosen[0]})
    if doubt.assumed and not given:
        return doubt
    orders = {str(number): order for number, order in enumerate(doubt.readings, 1)}
    day = {order: formatting.date_reading(Translator("en"), doubt, order) for order in doubt.readings}
    days = (f"{number} for {day[order]}" for number, order in orders.items())
    which = f"Which day is {doubt.written} in {doubt.file}?"
    question = printable(f"{which} Answer {' or '.join(days)}")
    if order := orders.get(ask(question).strip() if sys.stdin.isatty() else ""):
        return doubt.model_copy(update={"assumed": order})
    flags = (f"{order.lower()} for {day[order]}" for order in doubt.readings)
    raise SetupError(printable(f"{which} Give --date-order {' or '.join(flags)}. Nothing was imported."))


def _find_speaker(speakers: list[Speaker], words: str) -> str | None:
    """Returns the id of the one speaker with this name or id, or None if there is not exactly one."""
    wanted = words.casefold()
    ids = [each.id for each in speakers if wanted in (each.id.casefold(), f"user{each.id}", each.name.casefold())]
    return ids[0] if len(ids) == 1 else None


async def _learn(kith: Kith, user: UserContext, learn: bool | None) -> None:
    learner = kith.get(ImportLearner)
    estimate = await learner.estimate(user)
    with_model = bool(estimate.waiting) and kith.models.can.learn and _confirm_learning(estimate, learn)
    try:
        if with_model:
            await kith.models.ready()
        with _progress_bar() as bar, owners_import():
            learning = bar.add_task("Learning", total=estimate.waiting)
            while await learner.advance(user, with_model=with_model):
                if not bar.disable:
                    bar.update(learning, completed=estimate.waiting - (await learner.estimate(user)).waiting)
    except ModelUnavailable as error:
        raise SetupError(f"All is imported, but learning stopped: {error}. Run this again to go on.") from None
    if left := (await learner.estimate(user)).waiting:
        print(f"Messages that can be searched, but wait for a model and --learn to become facts: {left:,}.")
    if estimate.waiting:
        print(f"Facts now held: {len(await kith.memory.facts.list(user.scope)):,}.")
    with _progress_bar() as bar:
        bar.add_task("Indexing for search", total=None)
        await kith.memory.index_pending(user.scope)


def _confirm_learning(estimate: Estimate, learn: bool | None) -> bool:
    _print(formatting.cost_of_learning(Translator("en"), estimate))
    if learn is not None:
        return learn
    if sys.stdin.isatty():
        return ask("Learn now? [y/N]").lower().startswith("y")
    return estimate.tokens <= _MOST_TOKENS_WITHOUT_ASKING


async def export(settings: Settings, target: Path | None, who: str | None) -> None:
    async with without_model(settings) as kith:
        user = kith.get(TurnFactory).user(await acting_person(kith, who))
        target = target or Path(export_file_name(user))
        with TemporaryDirectory(prefix="kith-export-") as folder:
            [archive] = await kith.get(Exporter).export(user, Path(folder))
            await asyncio.to_thread(_write_export, archive, target)
    print(target)


def _write_export(archive: Path, target: Path) -> None:
    """A name that ends in .zip gets the archive, one in .json the records alone, and any other is a folder."""
    with zipfile.ZipFile(archive) as files:
        if target.suffix.lower() not in (".zip", ".json"):
            target.mkdir(mode=0o700, parents=True, exist_ok=True)
            return files.extractall(target)
        target.touch(mode=0o600)
        whole = target.suffix.lower() == ".zip"
        with archive.open("rb") if whole else files.open(OWN_FILE) as source, target.open("wb") as file:
            return shutil.copyfileobj(source, file)


def _progress_bar() -> Progress:
    return Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _print(wording: str) -> None:
    print("\n".join(map(printable, plain(wording).splitlines())), flush=True)
