"""Reads a secret that a client such as Element has stored on the homeserver, encrypted with the recovery key."""

import hmac

import nio
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from unpaddedbase64 import decode_base64

from adapters.matrix.api import account_data, object_at

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_KEY_CHARACTERS = 48


class WrongRecoveryKey(Exception):
    """The message says why, and does not hold the key."""


async def read_secret(client: nio.AsyncClient, name: str, recovery_key: str) -> str:
    derived = HKDF(SHA256(), length=64, salt=bytes(32), info=name.encode()).derive(_decoded(recovery_key))
    if not (copies := object_at(await account_data(client, name), "encrypted")):
        raise WrongRecoveryKey("The account has no recovery key. Set up recovery in Element's Encryption settings.")
    for copy in copies.values():  # There is one for each of the account's recovery keys.
        ciphertext, iv, mac = (decode_base64(copy.get(field, "")) for field in ("ciphertext", "iv", "mac"))
        if hmac.compare_digest(hmac.digest(derived[32:], ciphertext, "sha256"), mac):
            return Cipher(algorithms.AES(derived[:32]), modes.CTR(iv)).decryptor().update(ciphertext).decode()
    raise WrongRecoveryKey("That is not this account's recovery key.")


def _decoded(recovery_key: str) -> bytes:
    """The key is written in base 58, after two fixed bytes and before one of parity."""
    characters, number = "".join(recovery_key.split()), 0
    if len(characters) != _KEY_CHARACTERS or not set(characters) <= set(_BASE58):
        raise WrongRecoveryKey("A recovery key is twelve groups of four letters and digits.")
    for character in characters:
        number = number * len(_BASE58) + _BASE58.index(character)
    return number.to_bytes(36)[-33:-1]
