"""Cross-signs Kith's device, which matrix-nio cannot. Current clients exclude a device that its account has not signed.

An account's identity is three keys. The master key signs the other two, and the self-signing key signs devices.
An identity is saved before it is published, and each step starts from what the homeserver has, so a crash does no harm.
"""

import asyncio
import secrets
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import nio
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from unpaddedbase64 import decode_base64, encode_base64

from adapters.channel import Misconfigured
from adapters.events import Refused
from adapters.matrix.api import MatrixPayload, answer_to, endpoint, object_at, request
from adapters.matrix.key_folder import KeyFolder
from adapters.matrix.secret_storage import WrongRecoveryKey, read_secret

_USAGES = ("master", "self_signing", "user_signing")
_BROWSER_STAGES = ("m.oauth", "org.matrix.cross_signing_reset")
_PASSWORD_STAGE = "m.login.password"
NOT_CROSS_SIGNED = "Kith's device is not cross-signed, so clients that exclude unverified devices cannot talk to it."


class SigningState(Enum):
    SIGNED = auto()
    READY = auto()  # Kith has the identity's key, and signs its device when it next listens.
    NO_IDENTITY = auto()
    OTHER_IDENTITY = auto()  # The account has an identity whose private keys Kith lacks.


class IdentityNeedsApproval(Exception):
    """The homeserver takes a new identity only with the password, or after approval at `url`, or not from Kith."""

    def __init__(self, challenge: MatrixPayload) -> None:
        flows = [flow.get("stages") for flow in challenge.get("flows", ())]
        urls = (object_at(challenge, "params", stage).get("url") for stage in _BROWSER_STAGES)
        self.takes_password = [_PASSWORD_STAGE] in flows
        self.url: str | None = next(filter(None, urls), None)
        self.session: str | None = challenge.get("session")


@dataclass(frozen=True)
class _PublishedKeys:
    master: MatrixPayload
    self_signing: MatrixPayload
    device: MatrixPayload


class CrossSigning:
    def __init__(self, client: nio.AsyncClient, keys: Path) -> None:
        self._client, self._user, self._device = client, client.user_id, client.device_id
        self._folder = KeyFolder(keys, self._user)

    async def state(self) -> SigningState:
        """Changes nothing. Raises `Misconfigured` if the device's keys are not Kith's."""
        return await self._state_of(await self._published())

    async def sign_device(self) -> SigningState:
        """Signs the device if Kith can, and first gives the account an identity if it has none. It replaces none.

        Raises `IdentityNeedsApproval` on a homeserver that asks for it even for a first identity.
        """
        if not (published := await self._published()).master:
            seeds = await asyncio.to_thread(self._folder.cross_signing_seeds)
            if seeds.keys() != set(_USAGES):
                await self.make_identity()
            await self.publish_identity()
            published = await self._published()
        state = await self._state_of(published)
        if state is not SigningState.READY or not published.device:
            return state
        seeds = await asyncio.to_thread(self._folder.cross_signing_seeds)
        body = {self._user: {self._device: self._signed(published.device, seeds["self_signing"])}}
        if (await request(self._client, "POST", endpoint("keys", "signatures", "upload"), body)).get("failures"):
            raise Refused("the homeserver did not take the signature of Kith's device")
        return SigningState.SIGNED

    async def make_identity(self) -> None:
        seeds = {usage: encode_base64(secrets.token_bytes(32)) for usage in _USAGES}
        await asyncio.to_thread(self._folder.save_cross_signing_seeds, seeds)

    async def publish_identity(self, password: str = "", session: str | None = None) -> None:
        """Publishes the identity that was last made, in place of any other. Raises `IdentityNeedsApproval`."""
        seeds = await asyncio.to_thread(self._folder.cross_signing_seeds)
        body = {}
        for usage in _USAGES:
            public = _public_key(seeds[usage])
            key = {"user_id": self._user, "usage": [usage], "keys": {f"ed25519:{public}": public}}
            body[f"{usage}_key"] = self._signed(key, seeds["master"])
        if password:
            identifier = {"type": "m.id.user", "user": self._user}
            body["auth"] = {"type": _PASSWORD_STAGE, "identifier": identifier, "password": password, "session": session}
        answer = await answer_to(self._client, "POST", endpoint("keys", "device_signing", "upload"), body)
        if answer.status == 401 and "flows" in answer.body:
            raise IdentityNeedsApproval(answer.body)
        answer.checked()

    async def adopt_identity(self, recovery_key: str) -> None:
        """Takes the one key that signs devices from the account's secret storage. Raises `WrongRecoveryKey`."""
        seed = await read_secret(self._client, "m.cross_signing.self_signing", recovery_key)
        if _public_key(seed) != _key_in((await self._published()).self_signing):
            raise WrongRecoveryKey("That recovery key belongs to an earlier identity of the account.")
        await asyncio.to_thread(self._folder.save_cross_signing_seeds, {"self_signing": seed})

    async def is_device_published(self) -> bool:
        """Raises `Misconfigured` if the device has been published with keys that are not Kith's."""
        return bool((await self._published()).device)

    async def _published(self) -> _PublishedKeys:
        found = await request(self._client, "POST", endpoint("keys", "query"), {"device_keys": {self._user: []}})
        device = object_at(found, "device_keys", self._user, self._device)
        # Other keys must be neither signed nor overwritten. Clients refuse a device whose keys have changed.
        if device and device.get("keys") != await asyncio.to_thread(self._folder.device_keys, self._device):
            raise Misconfigured(
                f"The keys of the Matrix device {self._device} are not in {self._folder.path}: they were lost, or "
                "MATRIX_ACCESS_TOKEN was copied from another client. Run `kith setup` to sign in as a new device."
            )
        master, self_signing = (object_at(found, f"{usage}_keys", self._user) for usage in _USAGES[:2])
        return _PublishedKeys(master, self_signing, device)

    async def _state_of(self, published: _PublishedKeys) -> SigningState:
        if not published.master:
            return SigningState.NO_IDENTITY
        if not self._is_signed(published.self_signing, by=published.master):
            return SigningState.OTHER_IDENTITY
        if self._is_signed(published.device, by=published.self_signing):
            return SigningState.SIGNED
        seed = (await asyncio.to_thread(self._folder.cross_signing_seeds)).get("self_signing")
        is_kiths = seed and _public_key(seed) == _key_in(published.self_signing)
        return SigningState.READY if is_kiths else SigningState.OTHER_IDENTITY

    def _signed(self, content: MatrixPayload, seed: str) -> MatrixPayload:
        signature = encode_base64(_private_key(seed).sign(_signed_bytes(content)))
        return content | {"signatures": {self._user: {f"ed25519:{_public_key(seed)}": signature}}}

    def _is_signed(self, content: MatrixPayload, *, by: MatrixPayload) -> bool:
        key = _key_in(by)
        signature = object_at(content, "signatures", self._user).get(f"ed25519:{key}", "")
        try:
            verifier = Ed25519PublicKey.from_public_bytes(decode_base64(key))
            verifier.verify(decode_base64(signature), _signed_bytes(content))
        except (InvalidSignature, ValueError):
            return False
        return True


def _signed_bytes(content: MatrixPayload) -> bytes:
    covered = {name: value for name, value in content.items() if name not in ("signatures", "unsigned")}
    return str(nio.Api.to_canonical_json(covered)).encode()


def _private_key(seed: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(decode_base64(seed))


def _public_key(seed: str) -> str:
    return encode_base64(_private_key(seed).public_key().public_bytes_raw())


def _key_in(cross_signing_key: MatrixPayload) -> str:
    return str(next(iter(object_at(cross_signing_key, "keys").values()), ""))
