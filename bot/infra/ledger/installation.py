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
    """Returns the backup folder, creating it if need be.

    A folder that the owner named is created only once. If it then disappears, its disk may be unmounted, and a new
    folder would land on the wrong disk.
    """
    folder, marker = settings.backups, ledger_file(settings.home, "backup-folder")
    if not settings.backup_folder or not marker.exists() or marker.read_bytes() != bytes(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.backup_folder:
            write_whole(marker, bytes(folder))
    elif not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "it has gone; mount its disk, or make the folder again", str(folder))
    return folder


class Installation(BaseModel):
    """Identifies a home. Its `id` is part of the names of its files in the backup folder."""

    id: str = Field(default_factory=lambda: secrets.token_hex(4), pattern="^[0-9a-f]+$")
    former_ids: list[str] = []  # These are the ids of the homes that this one was copied from.
    key: str = Field(default_factory=lambda: secrets.token_hex(16))  # The job ledger hashes names with this key.
    home: Path
    inode: int

    @classmethod
    def at(cls, home: Path) -> Self:
        """Returns the home's installation. A home keeps its id when it is renamed, and gets a new one when copied."""
        with ledger_lock(home, "installation"):
            current = cls(home=home.resolve(), inode=home.stat().st_ino)
            if stored := cls._stored(home):
                is_renamed = stored.inode == current.inode and not stored.home.exists()
                current.key, current.former_ids = stored.key, stored.former_ids
                if is_renamed or is_same_path(stored.home, home):
                    current.id = stored.id
                else:
                    current.former_ids = [*stored.former_ids, stored.id]
            if current != stored:
                write_whole(ledger_file(home, "installation.json"), current.model_dump_json().encode())
            return current

    @classmethod
    def _stored(cls, home: Path) -> Self | None:
        with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
            return cls.model_validate_json(ledger_file(home, "installation.json").read_bytes())
        return None

    def copy_in(self, folder: Path, name: str) -> Path:
        """Returns the path of a backup folder's copy of one of the ledger's files."""
        return folder / f"kith-{self.id}.{name}"

    def ledger_files(self, name: str, folders: list[Path]) -> list[Path]:
        """Returns the versions of a ledger file that exist: the copies in these folders, and then the original."""
        original = []
        with suppress(PermissionError):  # The home may belong to another user.
            if (stored := self._stored(self.home)) and stored.id == self.id:
                original = [ledger_file(self.home, name)]
        return [path for path in (*(self.copy_in(folder, name) for folder in folders), *original) if path.exists()]
