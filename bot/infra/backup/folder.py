"""Finds and names one Kith's daily backups. They are numbered, so that their order does not depend on the clock."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot.infra.backup.encryption import SUFFIX
from bot.infra.files import is_same_path
from bot.infra.ledger.installation import Installation
from bot.infra.settings import Settings

DAY = timedelta(days=1)

_NAME = re.compile(r"kith-(?P<id>[0-9a-f]+)-(?P<number>\d+)-(?P<time>\d{8}T\d{6}Z)\.zip(?:\.age)?")
_TIME = "%Y%m%dT%H%M%SZ"
_CLOCK_TOLERANCE = timedelta(minutes=1)


@dataclass(frozen=True, order=True)
class DailyBackup:
    number: int
    made_at: datetime
    path: Path

    @property
    def is_encrypted(self) -> bool:
        return self.path.suffix == SUFFIX


class BackupFolder:
    """Its constructor and methods read the disk, so call them off the event loop."""

    def __init__(self, settings: Settings) -> None:
        self.path = settings.backups
        self.installation = Installation.at(settings.home)
        self._settings = settings

    def backups(self) -> list[DailyBackup]:
        """Returns the backups, oldest first, with any left in the home from before another folder was named."""
        default_folder, found = self._settings.home / "backups", list[DailyBackup]()
        for folder in [self.path] if is_same_path(self.path, default_folder) else {self.path, default_folder}:
            # The files that a copied home brought with it are its own. Those in a folder that it shares are not.
            is_inside = folder.resolve().is_relative_to(self.installation.home)
            ids = {self.installation.id, *(self.installation.former_ids if is_inside else ())}
            for path in folder.glob("kith-*"):
                if (name := _NAME.fullmatch(path.name)) and name["id"] in ids:
                    with suppress(ValueError):
                        made_at = datetime.strptime(name["time"], _TIME).replace(tzinfo=UTC)
                        found.append(DailyBackup(int(name["number"]), made_at, path))
        return sorted(found)

    def newest(self) -> DailyBackup | None:
        return max(self.backups(), default=None)

    def newest_number(self) -> int:
        newest = self.newest()
        return newest.number if newest else 0

    def is_due(self, now: datetime) -> bool:
        """Returns whether the newest backup is missing, a day old, dated in the future, or made with other settings."""
        newest = self.newest()
        return not (
            newest
            and -_CLOCK_TOLERANCE < now - newest.made_at < DAY
            and is_same_path(newest.path.parent, self.path)
            and newest.is_encrypted == bool(self._settings.backup_passphrase)
        )

    def next_path(self, now: datetime) -> Path:
        number = self.newest_number() + 1
        suffix = SUFFIX if self._settings.backup_passphrase else ""
        return self.path / f"kith-{self.installation.id}-{number:05}-{now.astimezone(UTC):{_TIME}}.zip{suffix}"

    def prune(self) -> None:
        for backup in self.backups()[: -self._settings.backup_keep]:
            backup.path.unlink()

    def remove_drafts(self) -> None:
        for draft in self.path.glob(f"kith-{self.installation.id}-*.partial"):
            draft.unlink()
