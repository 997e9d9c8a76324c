"""Doubts in an export and an import, so that a reminder keeps its warning after a move."""

from dataclasses import dataclass, replace

from bot.core import PersonRepository, UserContext
from bot.core.personal_data import ExportRecord
from bot.core.services.people.membership import MembershipService
from bot.core.services.shared.followers import Follower, imported_id
from bot.features.following import matching
from bot.features.following.models import News, ThingDoubt
from bot.features.following.repository import DoubtRepository
from bot.features.following.service import FollowingService
from memory import Scope

_EXPORTED = {"id", "kind", "thing", "news", "is_likely", "state", "text_digest", "time_digest", "previous"}


@dataclass
class DoubtTransfer:
    service: FollowingService
    doubts: DoubtRepository
    people: PersonRepository
    membership: MembershipService

    async def export(self, user: UserContext) -> list[ExportRecord]:
        """Returns the doubts on the person's things, and on those that they are sent, if they may see the change."""
        person, rooms = user.person.id, await self.membership.rooms_to_export(user)
        scope, records = Scope(person, member_of=tuple(rooms)), []
        for doubt in await self.doubts.of_people({person, *await self.people.members(rooms)}):
            follower, is_own = await self.service.get(user, doubt.key), doubt.person == person
            if follower is None or not (is_own or (person in follower.receivers and doubt.state != "revised")):
                continue
            news = await self.service.news_in(scope, doubt)
            if news or doubt.is_imported:
                records.append(_exported(doubt, follower, news))
        return records

    async def restore(self, user: UserContext, record: ExportRecord) -> bool:
        """A doubt comes before its reminder in an export, so that the reminder is never there without it."""
        person = user.person.id
        private = {"person": person, "speaker": person, "thing_room": None, "is_imported": True}
        doubt = ThingDoubt.model_validate(record | private)
        if not self.service.is_followed(doubt.kind):
            raise ValueError(f"its kind, {doubt.kind!r}, is unknown")
        if record["is_sent"]:
            original, doubt.thing = doubt.key, imported_id(person, doubt.thing)
            keys = (original, replace(original, id=doubt.thing))
            if any([await self.service.get(user, key) for key in keys]):
                return False  # The reminder is here already, and its doubt may have been settled since.
        if await self.doubts.get(person, doubt.id):
            return False
        if doubt.state == "pending" and doubt.is_likely:  # Its job has not come along.
            doubt.state = "asked"
        await self.doubts.store(doubt)
        return True


def _exported(doubt: ThingDoubt, follower: Follower, news: News | None) -> ExportRecord:
    """Names only the versions that the person may see, and does not say who made the change."""
    if news and doubt.state != "revised" and matching.repeats_old_value(follower.text, news):
        doubt.note_state_of(follower)  # The facts that show the thing to be still out of date may not come along.
    old, new = (fact.version if fact else None for fact in ((news.old, news.new) if news else (None, None)))
    sources = [*(news.sources if news else ()), *(follower.sources if doubt.previous else ())]
    fields = doubt.model_dump(mode="json", include=_EXPORTED)
    return fields | {"old": old, "new": new, "rests_on": sources, "is_sent": follower.is_sent}
