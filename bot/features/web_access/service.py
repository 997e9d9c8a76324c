"""Issues and checks the tokens that open the web page."""

import hashlib
import hmac
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.core import PersonRepository, UserContext
from bot.core.events import AccessChanged, WebKeysRevoked
from bot.core.services.data_changes.notes import ErasureNotes
from bot.core.turn_factory import TurnFactory
from bot.features.web_access.models import KEY_LIFETIME, KeyPurpose, WebKey
from bot.features.web_access.repository import WebAddressRepository, WebKeyRepository
from bot.infra.database import Transactions
from bot.infra.http import listener_url
from bot.infra.settings import Settings

_FEED_REVOKED = "feed_revoked"
_SIGNING_IN = timedelta(minutes=2)
_AT_ONCE: dict[KeyPurpose, int] = {"link": 3, "session": 10, "feed": 1}


@dataclass
class WebAccessService:
    keys: WebKeyRepository
    addresses: WebAddressRepository
    people: PersonRepository
    turns: TurnFactory
    notes: ErasureNotes
    settings: Settings
    transactions: Transactions
    serve_locally: Callable[[], Awaitable[str]] | None = None  # set by `kith chat`, which may be all that runs

    async def issue(self, user: UserContext, purpose: KeyPurpose, token: str | None = None) -> str:
        """Past the limit, the oldest key of its kind is deleted. A `token` that is given must be secret."""
        await self.revoke(user, (await self.valid_keys(user, purpose))[_AT_ONCE[purpose] - 1 :])
        token = token or secrets.token_hex(24)
        key = WebKey(id=_digest(token), person=user.person.id, purpose=purpose, account=user.account, made_at=user.now)
        await self.keys.save(key, keep=KEY_LIFETIME[purpose])
        return token

    async def open(self, token: str, purpose: KeyPurpose) -> tuple[WebKey, UserContext] | None:
        """Whose it is, if it is valid and they are still let in. This spends nothing."""
        key = await self.keys.by_digest(_digest(token), purpose)
        person = await self.people.by_account(key.account.key) if key else None
        if key is None or person is None or person.id != key.person or person.removed:
            return None
        user = replace(self.turns.user(person), to=key.account)
        return (key, user) if key.is_valid(user.now) else None

    async def sign_in(self, link: str, browser: str) -> str | None:
        """A session's token. A link is spent once, but the browser that spent it may ask again, as on a slow line."""
        token = derived_token(link, browser)

        async def spend() -> None:
            opened = await self.open(link, "link")
            if opened and await self.keys.spend(opened[0]):
                await self.issue(opened[1], "session", token)

        await self.transactions.transaction(spend)
        session = await self.open(token, "session")
        return token if session and session[1].now - session[0].made_at < _SIGNING_IN else None

    async def revoke_all(self, changed: AccessChanged) -> None:
        """Also when someone is let back in, since format 1 kept the keys of those whom it shut out."""
        await self.keys.revoke(changed.person, "link", "session", "feed")

    async def revoke_again(self, revoked: WebKeysRevoked) -> None:
        for key in await self.keys.of_person(revoked.person):
            if revoked.includes(key.id):
                await self.keys.delete(key)

    async def revoke_every(self, user: UserContext, *purposes: KeyPurpose) -> None:
        await self.revoke(user, [key for key in await self.keys.of_person(user.person.id) if key.purpose in purposes])

    async def revoke(self, user: UserContext, keys: Sequence[WebKey]) -> None:
        """It is noted outside the database, so that a restore does not bring them back. A link expires by itself."""

        async def revoke() -> None:
            for key in keys:
                await self.keys.delete(key)
            if lasting := [key.id for key in keys if key.purpose != "link"]:
                await self.notes.write_applied("web_keys", user.person, lasting)
            if any(key.purpose == "feed" for key in keys):
                await self.people.prefer(user.person, _FEED_REVOKED, secrets.token_hex(8))

        if keys:
            await self.transactions.transaction(revoke)

    async def feed_state(self, user: UserContext) -> str:
        """It never has the same value twice, so a form from before any change can be told from a new one."""
        return next((key.id for key in await self.valid_keys(user, "feed")), f"none{_last_revocation(user)}")

    async def valid_keys(self, user: UserContext, purpose: KeyPurpose) -> list[WebKey]:
        return [key for key in await self.keys.newest_first(user.person.id, purpose) if key.is_valid(user.now)]

    async def base_url(self) -> str:
        """What links to the page begin with."""
        if self.settings.web_url:
            return self.settings.web_url.rstrip("/")
        return await self.addresses.latest() or listener_url(self.settings.web_host, self.settings.web_port)


def feed_token(user: UserContext, session: str, form: str) -> str:
    """The same form gives the same address, but never one that has been revoked."""
    return derived_token(session, form + _last_revocation(user))


def _last_revocation(user: UserContext) -> str:
    """A mark that changes each time the person's feed is revoked."""
    return str(user.person.preferences.get(_FEED_REVOKED, ""))


def derived_token(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(errors="replace"), purpose.encode(errors="replace"), "sha256").hexdigest()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
