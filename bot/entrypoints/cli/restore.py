"""kith restore"""

from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bot.app import open_kith
from bot.infra.backup.archive import RESTORE_LOCK, BackupFile, drop_unfinished_restore, finish_restore
from bot.infra.database import DatabaseError, open_store
from bot.infra.embedded.mongod import has_other_users
from bot.infra.errors import SetupError
from bot.infra.files import read_lines
from bot.infra.jobs.exclusive import ExclusiveJobs
from bot.infra.keyring import Keyring
from bot.infra.ledger.erasures import ErasureKind, ErasureLedger
from bot.infra.ledger.installation import ERASURES, JOBS_DONE, Installation, ledger_lock
from bot.infra.ledger.jobs import JobsDone
from bot.infra.settings import Settings
from bot.runtime.migrations import FORMAT
from bot.runtime.restoring.erasures import ErasureReplay, ReappliedErasures
from bot.runtime.restoring.jobs import JobSettlement, SettledJobs
from memory import FORMAT as MEMORY_FORMAT

_ERASURE_LABELS: dict[ErasureKind, str] = {
    "person": "people erased",
    "items": "things forgotten",
    "room_items": "members' words that an admin erased",
    "message": "messages deleted or edited",
    "unshare": "facts taken back from rooms",
    "overheard": "people no longer overheard",
    "expiry": "expiries of overheard talk",
    "secret": "held-back secrets dealt with",
    "shut_out": "people shut out",
    "web_keys": "sign-outs and revoked feed addresses",
    "let_in": "people let back in",
    "bans": "people whose bans from rooms changed",
}
_TIMER_LABELS = {
    "done": "that have gone off since, and are not sent again",
    "waiting": "that fell due while Kith was down, and are sent late unless they were erased",
    "unknown": "that may have gone off since (they do not, and each reminder's maker is told)",
}
_MESSAGE_LABELS = {
    "done": "that have been sent or answered since, and are dropped",
    "waiting": "that are still to be sent or answered",
    "unknown": "that may have been dealt with since (they are dropped, and each chat is told)",
}


@dataclass(frozen=True)
class _Ledgers:
    erasures: list[Path]
    jobs: JobsDone
    is_found: bool  # The ledger of the Kith that made the backup was found.
    of_other_homes: list[Path]  # These files hold erasures of other homes that share the folder.


async def restore_from(settings: Settings, file: Path, replace: bool) -> None:
    backup, formats = BackupFile(file, settings.backup_passphrase), [FORMAT, MEMORY_FORMAT]
    async with open_store(settings) as store, AsyncExitStack() as stack:
        await backup.check_fits(store, formats, replace=replace)
        if await (ExclusiveJobs(store).running() if settings.mongodb_url else has_other_users(settings.home)):
            raise SetupError("A Kith is running on this database. Stop it first. Nothing was changed.")
        stack.enter_context(ledger_lock(settings.home, RESTORE_LOCK))
        ledgers = _find_ledgers(settings, backup)
        await ErasureLedger(settings, store).adopt(ledgers.erasures)
        try:
            count = await backup.load(store, formats, Keyring(settings))
            async with open_kith(settings.without_models(), store=store, restoring=True) as kith:
                # A backup of an earlier format had no ledger, and its waiting messages carry on as after an upgrade.
                jobs = await kith.get(JobSettlement).settle(ledgers.jobs, keep_messages=not backup.manifest.origin)
                erasures = await kith.get(ErasureReplay).run()
        except BaseException:
            with suppress(DatabaseError):
                await drop_unfinished_restore(store)
            raise
        await finish_restore(store)
    origin = backup.manifest.origin
    print(f"Restored {count:,} records{f', as they were on {_moment(origin.made_at)}' if origin else ''}.")
    print(*_report_erasures(erasures, ledgers), *_report_jobs(jobs), sep="\n")


def _find_ledgers(settings: Settings, backup: BackupFile) -> _Ledgers:
    """Finds the ledgers of this Kith and of the one that made the backup, beside the file or in their own places."""
    origin, own = backup.manifest.origin, Installation.at(settings.home)
    folders = [backup.path.parent, settings.backups, *([origin.backup_folder] if origin else [])]
    installations = [origin.installation, own] if origin else [own]
    erasures = [path for home in installations for path in home.ledger_files(ERASURES, folders)]
    if origin and origin.is_database_shared:
        erasures += [path for folder in folders for path in folder.glob(f"kith-*.{ERASURES}")]
    jobs = [path for home in installations for path in home.ledger_files(JOBS_DONE, folders)]
    makers = [home for home in installations if origin and origin.installation.id in (home.id, *home.former_ids)]
    has_jobs, has_erasures = (
        any(home.ledger_files(name, folders) for home in makers) for name in (JOBS_DONE, ERASURES)
    )
    done = JobsDone.read(jobs, [home.key for home in installations], origin.made_at if origin and has_jobs else None)
    beside = backup.path.parent.glob(f"kith-*.{ERASURES}")
    applied = {line for path in erasures for line in read_lines(path)}
    of_other_homes = sorted(path for path in beside if not applied.issuperset(read_lines(path)))
    return _Ledgers(erasures, done, has_jobs or has_erasures, of_other_homes)


def _report_erasures(erasures: ReappliedErasures, ledgers: _Ledgers) -> Iterator[str]:
    if counts := [
        f"{label}: {erasures.kinds[kind]:,}" for kind, label in _ERASURE_LABELS.items() if erasures.kinds[kind]
    ]:
        yield f"Later erasures were applied again ({'; '.join(counts)})."
    elif ledgers.is_found:
        yield "Nothing in the backup has been erased since."
    if not ledgers.is_found:
        yield (
            "No ledger of the Kith that made this backup was found, so data that was erased since may be back. "
            f"If you have its kith-*.{ERASURES} and kith-*.{JOBS_DONE}, put them beside the backup and restore again."
        )
    for path in ledgers.of_other_homes:
        yield (
            f"{path.name} holds erasures of another home, which were not applied. "
            "If that home took this one's place, restore its newest backup instead."
        )
    if erasures.damaged:
        yield f"Lines in the ledger that cannot be read: {erasures.damaged:,}. What they erased may be back."


def _report_jobs(jobs: SettledJobs) -> Iterator[str]:
    for state, label in _TIMER_LABELS.items():
        if count := jobs.timers[state]:
            yield f"Reminders and other timers {label}: {count:,}."
    for state, label in _MESSAGE_LABELS.items():
        if count := jobs.messages[state]:
            yield f"Waiting messages {label}: {count:,}."
    for platform, until in jobs.skipped_history.items():
        yield f"What was said on {platform.title()} up to {_moment(until)} is not read or answered again."
    yield "All else that was saved or changed after the backup is gone. Start Kith."


def _moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d at %H:%M %Z}"
