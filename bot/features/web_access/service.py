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
_SIGN_IN_RETRY_WINDOW = timedelta(minutes=2)
_MOST_KEYS: dict[KeyPurpose, int] = {"link": 3, "session": 10, "feed": 1}


@dataclass
class WebAccessService:
    keys: WebKeyRepository
    addresses: WebAddressRepository
    people: PersonRepository
    turns: TurnFactory
    notes: ErasureNotes
    settings: Settings
    transactions: Transactions
    serve_locally: Callable[[], Awaitable[str]] | None = None  # `kith chat` sets this, since it may run alone.

    async def issue(self, user: UserContext, purpose: KeyPurpose, token: str | None = None) -> str:
        """Returns a new token, and deletes the oldest key past the limit. A `token` that is given must be secret."""
        await self.revoke(user, (await self.valid_keys(user, purpose))[_MOST_KEYS[purpose] - 1 :])
        token = token or secrets.token_hex(24)
        key = WebKey(id=_digest(token), person=user.person.id, purpose=purpose, account=user.account, made_at=user.now)
        await self.keys.save(key, keep=KEY_LIFETIME[purpose])
        return token

    async def open(self, token: str, purpose: KeyPurpose) -> tuple[WebKey, UserContext] | None:
        """Returns a valid token's key and its person, if they are still let in. It does not spend the key."""
        key = await self.keys.by_digest(_digest(token), purpose)
        person = await self.people.by_account(key.account.key) if key else None
        if key is None or person is None or person.id != key.person or person.removed:
            return None
        user = replace(self.turns.user(person), to=key.account)
        return (key, user) if key.is_valid(user.now) else None

    async def sign_in(self, link: str, browser: str) -> str | None:
        """Spends a link and returns a session's token. The same browser may ask again, as on a slow line."""
        token = derived_token(link, browser)

        async def spend() -> None:
            opened = await self.open(link, "link")
            if opened and await self.keys.spend(opened[0]):
                await self.issue(opened[1], "session", token)

        await self.transactions.transaction(spend)
        session = await self.open(token, "session")
        return token if session and session[1].now - session[0].made_at < _SIGN_IN_RETRY_WINDOW else None

    async def revoke_all(self, changed: AccessChanged) -> None:
        """Revokes a person's keys, also when they are let back in, since format 1 kept those of people it shut out."""
        await self.keys.revoke(changed.person, "link", "session", "feed")

    async def revoke_again(self, revoked: WebKeysRevoked) -> None:
        for key in await self.keys.of_person(revoked.person):
            if revoked.includes(key.id):
                await self.keys.delete(key)

    async def revoke_every(self, user: UserContext, *purposes: KeyPurpose) -> None:
        await self.revoke(user, [key for key in await self.keys.of_person(user.person.id) if key.purpose in purposes])

    async def revoke(self, user: UserContext, keys: Sequence[WebKey]) -> None:
        """Deletes keys, and notes it outside the database so that no restore brings them back. Links just expire."""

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
        """Returns a value that never repeats, so a form from before any change can be told from a new one."""
        return next((key.id for key in await self.valid_keys(user, "feed")), f"none{_last_revocation(user)}")

    async def valid_keys(self, user: UserContext, purpose: KeyPurpose) -> list[WebKey]:
        return [key for key in await self.keys.newest_first(user.person.id, purpose) if key.is_valid(user.now)]

    async def base_url(self) -> str:
        """Returns what links to the page begin with."""
        if self.settings.web_url:
            return self.settings.web_url.rstrip("/")
        return await self.addresses.latest() or listener_url(self.settings.web_host, self.settings.web_port)


def feed_token(user: UserContext, session: str, form: str) -> str:
    """Returns the same token for the same form, but never one that has been revoked."""
    return derived_token(session, form + _last_revocation(user))


def _last_revocation(user: UserContext) -> str:
    """Returns a mark that changes each time the person's feed is revoked."""
    return str(user.person.preferences.get(_FEED_REVOKED, ""))


def derived_token(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(errors="replace"), purpose.encode(errors="replace"), "sha256").hexdigest()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
