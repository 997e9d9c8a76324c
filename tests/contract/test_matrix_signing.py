"""Signing in and cross-signing on a real Synapse. signedjson, which Synapse uses, checks the signatures."""

import hmac
import io
import os
import stat
from contextlib import asynccontextmanager
from functools import reduce
from importlib import import_module
from operator import xor
from shutil import rmtree
from unittest.mock import Mock

import pytest
from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from signedjson.key import (
    decode_verify_key_base64,
    encode_signing_key_base64,
    encode_verify_key_base64,
    generate_signing_key,
    get_verify_key,
)
from signedjson.sign import SignatureVerifyException, sign_json, verify_signed_json
from unpaddedbase64 import encode_base64

from adapters.channel import Misconfigured
from adapters.matrix.sign_in import find_homeserver
from bot.entrypoints.cli import checks, matrix_setup
from bot.infra.errors import SetupError
from bot.infra.settings import parse_settings
from tests.adapters.conftest import Inbox
from tests.contract.conftest import listening
from tests.synapse import PASSWORD, Homeserver

SetupWizard = import_module("bot.entrypoints.cli.setup").SetupWizard  # The package has a command of the same name.
UPLOAD = "keys/device_signing/upload"


class Install:
    """A Kith's home folder and settings, and what its owner does with them."""

    def __init__(self, matrix, home, monkeypatch, capsys):
        self.matrix, self.home, self._monkeypatch, self._capsys = matrix, home, monkeypatch, capsys
        self.inbox = Inbox()
        self.use(matrix.environment["MATRIX_ACCESS_TOKEN"])

    def use(self, token):
        values = {"MATRIX_HOMESERVER": self.matrix.relay, "MATRIX_ACCESS_TOKEN": token} if token else {}
        self.settings = parse_settings({"KITH_HOME": self.home, **values})

    @property
    def token(self):
        return self.settings.matrix_access_token.get_secret_value()

    async def setup(self, *answers):
        self._monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{answer}\n" for answer in answers)))
        await (wizard := SetupWizard(self.settings)).matrix()
        self.settings = wizard.settings
        return self._capsys.readouterr().out

    async def doctor(self):
        try:
            return await checks.platform(self.settings, "matrix")
        except SetupError as error:
            return f"PROBLEM {error}"

    @asynccontextmanager
    async def serving(self):
        await (channel := self.matrix.channel(self.token)).open()
        try:
            async with listening(self.matrix, channel, self.inbox):
                yield
        finally:
            await channel.close()

    async def start_and_stop(self):
        async with self.serving():
            pass

    def published(self):
        """Returns the master key, and the devices that it vouches for, as another person's client would find them."""
        kith = self.matrix.kith
        found = self.matrix.request(kith, "POST", "keys/query", {"device_keys": {kith: []}})

        def is_signed(content, by):
            [key] = by["keys"].values()
            try:
                verify_signed_json(content, kith, decode_verify_key_base64("ed25519", key, key))
            except SignatureVerifyException:
                return False
            return True

        if not (master := found["master_keys"].get(kith)):
            return None, []
        self_signing = found["self_signing_keys"][kith]
        assert (is_signed(self_signing, master), is_signed(found["user_signing_keys"][kith], master)) == (True, True)
        devices = found["device_keys"][kith]
        return master["keys"], [id for id, device in devices.items() if is_signed(device, self_signing)]


@pytest.fixture
async def install(synapse_url, tmp_path, monkeypatch, capsys):
    async with Homeserver(synapse_url, tmp_path) as matrix:
        monkeypatch.setattr(matrix_setup, "_DOMAIN_ORIGIN", matrix.relay)  # The relay is example.org's web server.
        yield Install(matrix, tmp_path, monkeypatch, capsys)


def sign_in_with_element(matrix):
    """Gives Kith's account an identity and a recovery key as Element does, and returns that key."""
    kith, keys, body = matrix.kith, {}, {}
    for usage in ("master", "self_signing", "user_signing"):
        key = keys[usage] = generate_signing_key("")
        key.version = public = encode_verify_key_base64(get_verify_key(key))
        content = {"user_id": kith, "usage": [usage], "keys": {f"ed25519:{public}": public}}
        body[f"{usage}_key"] = sign_json(content, kith, keys["master"])
    matrix.request(kith, "POST", UPLOAD, body)

    secret, name, iv = os.urandom(32), "m.cross_signing.self_signing", os.urandom(8) + bytes(8)
    aes_key, mac_key = HKDF(secret, 32, bytes(32), SHA256, 2, name.encode())
    cipher = AES.new(aes_key, AES.MODE_CTR, nonce=b"", initial_value=iv)
    ciphertext = cipher.encrypt(encode_signing_key_base64(keys["self_signing"]).encode())
    stored = {"iv": iv, "ciphertext": ciphertext, "mac": hmac.digest(mac_key, ciphertext, "sha256")}
    encrypted = {"default": {field: encode_base64(value) for field, value in stored.items()}}
    matrix.request(kith, "PUT", f"user/{kith}/account_data/{name}", {"encrypted": encrypted})

    number = int.from_bytes((marked := b"\x8b\x01" + secret) + bytes([reduce(xor, marked)]))
    alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
    written = "".join(alphabet[number // 58**place % 58] for place in reversed(range(48)))
    return " ".join(written[start : start + 4] for start in range(0, 48, 4))


async def test_an_install_with_an_unsigned_device_signs_it_despite_failures_half_way(install, caplog):
    matrix = install.matrix
    assert "as soon as `kith serve` starts" in await install.doctor()
    assert not (install.home / "matrix").exists()
    for step in (UPLOAD, "keys/signatures/upload"):
        matrix.answers = {step: (502, {})}
        await install.start_and_stop()
        assert install.published()[1] == []
        assert "PROBLEM Kith's device is not cross-signed" in await install.doctor()
    identity, matrix.answers = install.published()[0], {}

    async with install.serving():
        device = matrix.request(matrix.kith, "GET", "account/whoami")["device_id"]
        assert install.published() == (identity, [device])
        files = {file: file.read_bytes() for file in (install.home / "matrix").iterdir()}
        assert (await install.doctor()).endswith("its device is cross-signed")
        assert {file: file.read_bytes() for file in (install.home / "matrix").iterdir()} == files
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    [seeds] = (content.decode() for file, content in files.items() if file.suffix == ".json")
    assert [seed for seed in seeds.split('"')[3::4] if seed in caplog.text] == []


async def test_keys_that_were_published_just_before_a_crash_can_be_used(install, monkeypatch):
    with monkeypatch.context() as crashing:
        crashing.setattr("nio.crypto.Olm.handle_response", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            await install.start_and_stop()
    ana = install.matrix.person("Ana")
    async with install.serving():
        await install.matrix.say(ana, "Grüß dich")
        assert [event.text for event in await install.inbox.first(1)] == ["Grüß dich"]


async def test_setup_signs_in_and_mends_an_expired_token_a_sign_out_and_a_lost_folder(install):
    matrix, kith = install.matrix, install.matrix.kith
    install.use(None)
    matrix.answers = {"/.well-known/matrix/client": (200, {"m.homeserver": {"base_url": f"{matrix.relay}/"}})}
    said = await install.setup("kith", kith, "", PASSWORD.strip(), kith, "", PASSWORD)
    for words in ("such as @kith:example.org.", f"Enter for {matrix.relay})", "password is wrong", f"in as {kith}"):
        assert words in said
    await install.start_and_stop()
    identity, [first] = install.published()
    stored = b"".join(file.read_bytes() for file in install.home.rglob("*") if file.is_file())
    assert (install.token.encode() in stored, b"ssword" in stored) == (True, False)

    install.use(matrix.sign_in(kith, device_id=first, refresh_token=True)["access_token"])
    assert "has expired. Run `kith setup`" in await install.doctor()
    assert "device is cross-signed." in await install.setup(kith, "", PASSWORD)
    assert install.published() == (identity, [first])

    login = {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": kith}, "password": PASSWORD}
    matrix.request(kith, "DELETE", f"devices/{first}", {"auth": login})
    assert "not accepted (M_UNKNOWN_TOKEN). Run `kith setup`" in await install.doctor()
    await install.setup(kith, "", PASSWORD)
    await install.start_and_stop()
    same_identity, [second] = install.published()
    assert (same_identity, second != first) == (identity, True)

    rmtree(install.home / "matrix")
    assert "they were lost" in await install.doctor()
    with pytest.raises(Misconfigured, match="they were lost"):
        await install.start_and_stop()
    assert "Replace it?" in await install.setup(kith, "", PASSWORD, "", "y")
    await install.start_and_stop()
    new_identity, [third] = install.published()
    assert (new_identity != identity, third != second) == (True, True)


async def test_an_identity_that_element_made_is_kept_and_its_recovery_key_signs_the_device(install, caplog):
    recovery_key = sign_in_with_element(install.matrix)
    identity, _ = install.published()
    await install.start_and_stop()
    assert "whose keys Kith lacks. Run `kith setup`" in caplog.text
    assert "Run `kith setup` to recover or replace it" in await install.doctor()
    assert "not cross-signed" in await install.setup("", "", "")
    assert install.published() == (identity, [])

    said = await install.setup("", "my passphrase", "EsTc " + "2222 " * 11, recovery_key)
    assert ("twelve groups" in said, "not this account's" in said, "is cross-signed." in said) == (True, True, True)
    assert (install.published()[0], len(install.published()[1])) == (identity, 1)


async def test_a_homeserver_may_want_the_password_or_a_browser_for_an_identity(install, caplog):
    matrix, url = install.matrix, "https://account.example.org/?action=org.matrix.cross_signing_reset"
    matrix.answers = {UPLOAD: (401, {"flows": [{"stages": ["m.oauth"]}], "params": {"m.oauth": {"url": url}}})}
    await install.start_and_stop()
    assert "wants approval for that. Run `kith setup`" in caplog.text
    said = await install.setup("", "y", "n")  # The first yes is too early.
    assert (said.count(f"Open {url}"), "not cross-signed" in said) == (2, True)

    matrix.answers = {}
    sign_in_with_element(matrix)
    identity, _ = install.published()
    said = await install.setup("", "", "y", "a guess", PASSWORD)
    assert ("The password is wrong" in said, "is cross-signed." in said) == (True, True)
    assert (install.published()[0] != identity, len(install.published()[1])) == (True, 1)


async def test_setup_says_why_it_cannot_sign_in_and_takes_a_token_instead(install):
    matrix, kith, token = install.matrix, install.matrix.kith, install.token
    install.use(None)
    assert "too many sign-ins. Try again in" in await install.setup(*[kith, "", "a guess"] * 5)

    matrix.answers = {"/_matrix/": (404, "Not found")}
    assert await find_homeserver(matrix.relay) is None
    said = await install.setup(kith, matrix.relay)
    assert ("does not say where" in said, f"no Matrix homeserver at {matrix.relay}" in said) == (True, True)

    matrix.answers = {"v3/login": (200, {"flows": [{"type": "m.login.sso"}]})}
    assert "no sign-in by password" in await install.setup(kith, "", token)
    assert install.token == token
