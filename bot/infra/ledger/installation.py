"""Tells one Kith from another, since a copied home has the same settings and so the same backup folder."""

import errno
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from bot.infra.files import is_same_path, write_whole
from bot.infra.settings import Settings

ERASURES, JOBS_DONE = "erasures", "jobs"


def ledger_file(home: Path, name: str) -> Path:
    return home / "ledger" / name


def ledger_lock(home: Path, name: str, timeout: float = -1) -> FileLock:
    ledger_file(home, name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(ledger_file(home, f"{name}.lock"), timeout=timeout, thread_local=False)


def open_backup_folder(settings: Settings) -> Path:
    """A named folder is made only once. If it goes, its disk may be unmounted, and a new one would be on another."""
    folder, used = settings.backups, ledger_file(settings.home, "backup-folder")
    if not settings.backup_folder or not used.exists() or used.read_bytes() != bytes(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        used.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.backup_folder:
            write_whole(used, bytes(folder))
    elif not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "it has gone; mount its disk, or make the folder again", str(folder))
    return folder


class Installation(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(4), pattern="^[0-9a-f]+$")  # in the names of its files
    former_ids: list[str] = []  # of the homes that this one was copied from
    key: str = Field(default_factory=lambda: secrets.token_hex(16))  # for the hashes in its ledger of jobs
    home: Path
    inode: int

    @classmethod
    def at(cls, home: Path) -> Self:
        """A home keeps its id when it is renamed, and gets a new one when it is copied."""
        with ledger_lock(home, "installation"):
            here = cls(home=home.resolve(), inode=home.stat().st_ino)
            if stored := cls._stored(home):
                is_renamed = stored.inode == here.inode and not stored.home.exists()
                here.key, here.former_ids = stored.key, stored.former_ids
                if is_renamed or is_same_path(stored.home, home):
                    here.id = stored.id
                else:
                    here.former_ids = [*stored.former_ids, stored.id]
            if here != stored:
                write_whole(ledger_file(home, "installation.json"), here.model_dump_json().encode())
            return here

    @classmethod
    def _stored(cls, home: Path) -> Self | None:
        with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
            return cls.model_validate_json(ledger_file(home, "installation.json").read_bytes())
        return None

    def copy_in(self, folder: Path, name: str) -> Path:
        """Where a backup folder has its copy of one of the ledger's files."""
        return folder / f"kith-{self.id}.{name}"

    def ledger_files(self, name: str, folders: list[Path]) -> list[Path]:
        """Those that are left: the copies in these folders, and last the original."""
        original = []
        with suppress(PermissionError):  # the home may be another user's
            if (stored := self._stored(self.home)) and stored.id == self.id:
                original = [ledger_file(self.home, name)]
        return [path for path in (*(self.copy_in(folder, name) for folder in folders), *original) if path.exists()]
