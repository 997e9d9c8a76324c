"""An encrypted backup is the zip file in age's format, so `age --decrypt` opens it too. It is held in memory whole."""

from pathlib import Path

from pydantic import SecretStr
from pyrage import DecryptError
from pyrage import passphrase as age

from bot.infra.errors import SetupError

SUFFIX = ".age"

_HEADER = b"age-encryption.org/"
_WRONG_PASSPHRASE = "Decryption failed"


def is_encrypted(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(len(_HEADER)) == _HEADER


def encrypt(content: bytes, passphrase: SecretStr) -> bytes:
    return bytes(age.encrypt(content, passphrase.get_secret_value()))


def decrypt(file: Path, passphrase: SecretStr | None) -> bytes:
    if passphrase is None:
        raise SetupError(f"{file} is encrypted. Set KITH_BACKUP_PASSPHRASE to its passphrase. Nothing was changed.")
    try:
        return bytes(age.decrypt(file.read_bytes(), passphrase.get_secret_value()))
    except DecryptError as error:
        if _WRONG_PASSPHRASE in str(error):
            raise SetupError(f"KITH_BACKUP_PASSPHRASE is not the passphrase of {file}. Nothing was changed.") from None
        cause = str(error).partition("\n")[0]
        raise SetupError(f"{file} is damaged, or cannot be decrypted here ({cause}). Nothing was changed.") from None
