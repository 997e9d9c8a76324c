"""The folder with the private keys: matrix-nio's store for each device, and the account's cross-signing keys."""

import glob
import json
import os
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import nio
from nio.crypto import OlmAccount

from adapters.channel import Misconfigured
from adapters.events import TryLater


@dataclass(frozen=True)
class KeyFolder:
    """Its methods block. Those that read change nothing, so they can run beside the process that listens."""

    path: Path
    user: str

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def protect_store(self, device: str) -> None:
        self._store(device).chmod(0o600)

    def last_device(self) -> str | None:
        stores = sorted(self.path.glob(f"{glob.escape(self.user)}_*.db"), key=lambda store: store.stat().st_mtime)
        return stores[-1].stem.removeprefix(f"{self.user}_") if stores else None

    def device_keys(self, device: str) -> dict[str, str] | None:
        """Returns the public keys of the device, as the homeserver lists them, if its private ones are here."""
        if not (store := self._store(device)).exists():
            return None
        try:
            with closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True)) as database:
                has_accounts = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'accounts'").fetchone()
                row = has_accounts and database.execute("SELECT account FROM accounts").fetchone()
        except sqlite3.OperationalError as error:  # It is locked or cannot be opened, and may well be whole.
            raise TryLater(f"{store} cannot be read: {error}") from None
        except sqlite3.DatabaseError:
            raise Misconfigured(f"{store} is damaged. Delete it, and run `kith setup` to sign in again.") from None
        if not row:
            return None
        account = OlmAccount.from_pickle(row[0], nio.ClientConfig().pickle_key)
        return {f"{algorithm}:{device}": key for algorithm, key in account.identity_keys.items()}

    def cross_signing_seeds(self) -> dict[str, str]:
        """Returns the private keys by their usage. A damaged file counts as a lost one."""
        try:
            return dict(json.loads(self._seeds.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def save_cross_signing_seeds(self, seeds: dict[str, str]) -> None:
        """Only the owner can read the file, and a crash leaves either the old keys or the new."""
        self.create()
        descriptor, draft = tempfile.mkstemp(dir=self.path, suffix=".partial")
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            json.dump(seeds, file)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(self._seeds)

    @property
    def _seeds(self) -> Path:
        return self.path / f"cross-signing-{quote(self.user, safe='@')}.json"

    def _store(self, device: str) -> Path:
        return self.path / f"{self.user}_{device}.db"
