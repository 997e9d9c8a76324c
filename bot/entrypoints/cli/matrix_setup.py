"""The Matrix step of `kith setup`. It signs in with a password, which is not kept, and sees to cross-signing."""

import re

from adapters.channel import Channel, Misconfigured
from adapters.events import DeliveryError
from adapters.matrix import MatrixChannel
from adapters.matrix.cross_signing import NOT_CROSS_SIGNED, CrossSigning, IdentityNeedsApproval, SigningState
from adapters.matrix.secret_storage import WrongRecoveryKey
from adapters.matrix.sign_in import find_homeserver, sign_in, takes_passwords
from bot.entrypoints.cli.console import ask, ask_exactly
from bot.infra.errors import SetupError
from bot.infra.settings import Settings, parse_settings
from bot.runtime.gateway import channel_for

_USER_ID = re.compile(r"@?([!-9;-~]+):(?!\d+\Z)([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?")
_DOMAIN_ORIGIN = "https://{domain}"


async def describe_device(channel: Channel, *, needs_cross_signing: bool) -> str:
    """Returns the end of a check's finding, and changes nothing. Raises if the device's keys are not Kith's."""
    assert isinstance(channel, MatrixChannel)
    state = await channel.cross_signing.state()
    if not needs_cross_signing:
        return ""
    if state is SigningState.SIGNED:
        return ", and its device is cross-signed"
    if state is SigningState.OTHER_IDENTITY:
        fix = "Kith lacks the keys of the account's identity. Run `kith setup` to recover or replace it."
    elif await channel.cross_signing.is_device_published():
        fix = "Run `kith setup`, which signs it."
    else:
        return ", and its device is cross-signed as soon as `kith serve` starts"
    raise SetupError(f"{NOT_CROSS_SIGNED} {fix}")


class MatrixSetup:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._password = ""  # The homeserver may ask for it again, to take a new identity.

    async def sign_in(self, user_id: str) -> dict[str, str]:
        """Returns the settings to save. Raises `SetupError`."""
        if not (parts := _USER_ID.fullmatch(user_id)):
            raise SetupError("A user id is a name and a domain, such as @kith:example.org.")
        user = f"@{user_id.removeprefix('@')}"
        found = await find_homeserver(_DOMAIN_ORIGIN.format(domain=parts[2]))
        if not found:
            print(f"{parts[2]} does not say where its homeserver is.")
        address = ask(f"Homeserver ({f'Enter for {found}' if found else 'https://…'})") or found
        if not address:
            raise SetupError("Kith needs the homeserver's address.")
        homeserver = address.rstrip("/") if "://" in address else f"https://{address.rstrip('/')}"
        parse_settings({"MATRIX_HOMESERVER": homeserver})
        try:
            token = await self._token(homeserver, user)
        except Misconfigured as error:
            raise SetupError(str(error)) from None
        except DeliveryError as error:
            raise SetupError(f"Kith could not sign in at {homeserver}: {error}.") from None
        return {"MATRIX_HOMESERVER": homeserver, "MATRIX_ACCESS_TOKEN": token}

    async def cross_sign(self, settings: Settings) -> None:
        """Asks before it replaces an identity, and asks nothing if there is nothing to mend."""
        channel = await channel_for("matrix", settings)
        assert isinstance(channel, MatrixChannel)
        try:
            await channel.open()
            if await self._gain_identity(channel.cross_signing):
                is_signed = await channel.cross_signing.sign_device() is SigningState.SIGNED
                print(f"OK: Kith's device is cross-signed{'' if is_signed else ' as soon as `kith serve` starts'}.")
            else:
                print(f"{NOT_CROSS_SIGNED} Run `kith setup` again to mend that.")
        except (Misconfigured, DeliveryError) as error:
            print(f"Cross-signing could not be checked: {error}")
        finally:
            await channel.close()

    async def _token(self, homeserver: str, user: str) -> str:
        if await takes_passwords(homeserver):
            self._password = ask_exactly("Password, which is not kept (Enter to give an access token)", secret=True)
        else:
            print("This homeserver has no sign-in by password. Its admin can issue a token; see docs/matrix.md.")
            self._password = ""
        if not self._password:
            if token := ask("Access token", secret=True):
                return token
            raise SetupError("Kith needs a password or an access token.")
        settings = self._settings
        is_same_server = (settings.matrix_homeserver or "").rstrip("/") == homeserver
        earlier = settings.matrix_access_token if is_same_server else None
        login = await sign_in(
            homeserver, user, self._password, settings.matrix_keys, earlier.get_secret_value() if earlier else ""
        )
        if login.lifetime:
            hours = login.lifetime.total_seconds() / 3600
            print(f"Note: this homeserver ends a sign-in after {hours:.1f} hours. Then run `kith setup` again.")
        return login.token

    async def _gain_identity(self, signing: CrossSigning) -> bool:
        try:
            if await signing.sign_device() is not SigningState.OTHER_IDENTITY:
                return True
        except IdentityNeedsApproval:
            return await self._publish(signing)
        print("The account has a cross-signing identity whose keys Kith lacks, such as one that Element made.")
        while key := ask("Its recovery key, which is not kept (Enter if you have none)", secret=True):
            try:
                await signing.adopt_identity(key)
            except WrongRecoveryKey as error:
                print(error)
            else:
                return True
        print(
            "Kith can replace the identity. People's clients then say that it has changed, "
            "and the account's other devices become unverified."
        )
        if not ask("Replace it? [y/N]").lower().startswith("y"):
            return False
        await signing.make_identity()
        return await self._publish(signing)

    async def _publish(self, signing: CrossSigning) -> bool:
        """Publishes the identity, with the approval that the homeserver asks for."""
        password, session = "", None
        while True:
            try:
                await signing.publish_identity(password, session)
            except IdentityNeedsApproval as needed:
                session = needed.session
                if needed.url:
                    print(f"Open {needed.url}, sign in there as Kith, and approve the reset.")
                    if not ask("Have you approved it? [y/N]").lower().startswith("y"):
                        return False
                elif needed.takes_password:
                    if password:
                        print("The password is wrong.")
                    password, self._password = self._password or ask_exactly("Kith's password", secret=True), ""
                    if not password:
                        return False
                else:
                    print("This homeserver wants a sign-in that only a browser can do. Set up recovery in Element.")
                    return False
            else:
                return True
