"""Tells the owners of trouble, once and in private."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from adapters.events import Account, Outgoing
from bot.core import Person, PersonRepository, UserContext
from bot.infra.database import DatabaseError, Transactions
from bot.infra.i18n import Markup, paragraphs
from bot.infra.jobs.outbox import Channels, Outbox, OutboxMessage
from bot.infra.owned import new_id
from bot.infra.settings import Settings
from bot.runtime.alerts.models import Alert, Trouble
from bot.runtime.alerts.repository import AlertRepository
from memory.clock import Clock

_BETWEEN_ALERTS = timedelta(hours=6)  # Trouble that comes and goes must not flood the owners.

log = logging.getLogger(__name__)


@dataclass
class AlertService:
    """`report` and `clear` raise no database errors, because their callers are already handling a failure."""

    alerts: AlertRepository
    people: PersonRepository
    outbox: Outbox
    channels: Channels
    transactions: Transactions
    settings: Settings
    clock: Clock

    def __post_init__(self) -> None:
        self._cleared: set[tuple[Trouble, str]] = set()  # This saves a query each time that something works.

    async def report(
        self, trouble: Trouble, *, subject: str = "", detail: str = "", after: timedelta = timedelta()
    ) -> None:
        """Call it each time that the trouble shows. The owners are told once it has lasted for `after`."""
        self._cleared.discard((trouble, subject))

        async def note() -> None:
            alert, now = await self.alerts.get(trouble, subject), self.clock.now()
            if alert.since is None or not alert.is_open(now):
                alert.since, alert.is_told = now, False
            # The clock may have been set back since `since` or `told_at` was stored.
            alert.since, alert.detail, alert.reported_at = min(alert.since, now), detail, now
            is_too_soon = alert.told_at is not None and abs(now - alert.told_at) < _BETWEEN_ALERTS
            if not (alert.is_told or is_too_soon) and now - alert.since >= after and await self._tell_of(alert):
                alert.is_told, alert.told_at = True, now
            await self.alerts.save(alert)

        try:
            await self.transactions.transaction(note)
        except DatabaseError as error:
            log.warning("The owners could not be told of trouble (%s): %s.", type(error).__name__, trouble)

    async def clear(self, *troubles: Trouble, subject: str = "") -> None:
        """Records that something works again. Its next failure starts a new alert."""
        if pending := [trouble for trouble in troubles if (trouble, subject) not in self._cleared]:
            with suppress(DatabaseError):
                await self.alerts.end(pending, subject)
                self._cleared.update((trouble, subject) for trouble in pending)

    async def current(self) -> list[Alert]:
        return [alert for alert in await self.alerts.all() if alert.is_open(self.clock.now())]

    async def tell_owners(self, word: Callable[[UserContext], Markup], troubles: Sequence[Alert] = ()) -> bool:
        """Sends each owner a private message, by a platform that works if they have one. Returns False if none can."""
        cut_off = {
            each.subject.lower() for each in [*troubles, *await self.current()] if each.trouble is Trouble.PLATFORM
        }
        usable = {*self.settings.platforms, *self.channels, "terminal"}
        is_told = False
        for owner, is_stored in await self._owners():
            accounts = [account for account in owner.accounts if account.platform in usable]
            accounts.sort(key=lambda account: (account.platform in cut_off, account.platform == "terminal"))
            if messages := [self._message(word, owner, account) for account in accounts]:
                person = owner.id if is_stored else None
                await self.outbox.post(OutboxMessage(message=messages[0], otherwise=tuple(messages[1:]), person=person))
                is_told = True
        return is_told

    async def _tell_of(self, alert: Alert) -> bool:
        return await self.tell_owners(
            lambda user: paragraphs(alert_text(user, alert), user.t("alerts.told_once")), [alert]
        )

    async def _owners(self) -> list[tuple[Person, bool]]:
        """Returns each owner, and whether they are stored. An owner in the settings may not have written yet."""
        known = await self.people.owners(self.settings.owners)
        met = {account.key for person in known for account in person.accounts}
        unmet = (key.partition(":") for key in self.settings.owners if key not in met)
        strangers = [Person(name=id, accounts=[Account(platform=platform, id=id)]) for platform, _, id in unmet]
        return [(person, True) for person in known if not person.removed] + [(person, False) for person in strangers]

    def _message(self, word: Callable[[UserContext], Markup], owner: Person, account: Account) -> Outgoing:
        user = UserContext(owner, account, None, self.clock, self.settings)
        return Outgoing(key=new_id(), to=account, text=word(user), addressee=account)


def alert_text(user: UserContext, alert: Alert) -> Markup:
    since = user.moment(alert.since or user.now)
    return user.t(f"alerts.{alert.trouble}", subject=alert.subject, detail=alert.detail.rstrip("."), since=since)
