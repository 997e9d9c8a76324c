"""Encrypts the values that must not rest in the database in clear. The keys are kept outside it."""

import asyncio
import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from tempfile import NamedTemporaryFile

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from adapters.common.markdown import literal
from bot.infra.errors import SetupError
from bot.infra.settings import Settings


class KeyUnavailable(SetupError):
    """A value cannot be sealed or opened. People in a chat see the message, so it names no path."""


class Keyring:
    """The keys of `KITH_SECRET_KEY`, and then the files in `KITH_HOME/keys`. The first seals, and any opens.

    The files are read at each use, since another process may have made one meanwhile.
    """

    def __init__(self, settings: Settings) -> None:
        self._given = settings.secret_key.get_secret_value().replace(",", " ").split() if settings.secret_key else []
        self._folder = settings.home / "keys"

    async def seal(self, text: str) -> str:
        """Encrypt a text, after making a key if there is none. Raises `KeyUnavailable`."""
        if not (keys := await self.keys()):
            await self.add(keys := [Fernet.generate_key().decode()])
        return Fernet(keys[0]).encrypt(text.encode(errors="replace")).decode()

    async def open(self, sealed: str) -> str:
        """Decrypt a sealed text. Raises `KeyUnavailable`."""
        if keys := await self.keys():
            with suppress(InvalidToken):
                return MultiFernet(map(Fernet, keys)).decrypt(sealed).decode()
        raise KeyUnavailable("the key that sealed it is neither in KITH_HOME/keys nor in KITH_SECRET_KEY")

    async def opened_in(self, markup: str, sealed: str | None) -> str:
        """Returns the message with `sealed` replaced by its value, or by the reason why that cannot be decrypted."""
        if sealed is None or sealed not in markup:
            return markup
        try:
            return markup.replace(sealed, literal(await self.open(sealed)))
        except KeyUnavailable as error:
            return markup.replace(sealed, literal(f"({error})"))

    async def keys(self) -> list[str]:
        try:
            return list(dict.fromkeys([*self._given, *await asyncio.to_thread(self._read)]))
        except OSError as error:
            raise KeyUnavailable(f"the keys in KITH_HOME/keys cannot be read ({error.strerror})") from None

    async def add(self, keys: Iterable[str]) -> None:
        """Store more keys. The old ones stay, since values may have been sealed with them."""
        try:
            for key in keys:
                await asyncio.to_thread(self._write, key)
        except OSError as error:
            raise KeyUnavailable(f"no key can be written to KITH_HOME/keys ({error.strerror})") from None

    def _read(self) -> list[str]:
        keys = []
        for path in sorted(self._folder.glob("*.key")):
            with suppress(ValueError):  # A damaged file must not lock the values of the other keys.
                Fernet(key := path.read_text(encoding="ascii").strip())
                keys.append(key)
        return keys

    def _write(self, key: str) -> None:
        """Each key has a file name of its own, so two processes that make one at the same moment lose neither."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=self._folder, delete=False) as draft:  # Only its owner can read it.
            draft.write(f"{key}\n")
            draft.flush()
            os.fsync(draft.fileno())
        (self._folder / draft.name).replace(self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:12]}.key")
