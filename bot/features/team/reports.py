"""Finds what is open or late, by person or by project, and counts each person's load. It needs no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.core import Person, PersonRepository, Room, Turn, UserContext
from bot.core.services.people.directory import PeopleDirectory
from bot.core.services.people.names import distinct_name, people_named
from bot.core.services.people.visibility import VisibilityService
from bot.core.services.reaching.service import rooms_named
from bot.features.team.models import Commitment, CommitmentFilter, Tracked, UnknownName
from bot.features.team.service import TeamService
from bot.infra.i18n import shortened
from memory.memory import Memory
from memory.text.lookup import look_up
from memory.text.matching import Keywords
from memory.text.normalization import plain

_LONGEST_NAME = 100
_MOST_WORDS = 8


@dataclass(frozen=True)
class Workload:
    owner: str
    open: int  # This includes the late ones, and those that wait for the owner's yes.
    late: int


@dataclass(frozen=True)
class CommitmentReport:
    filter: CommitmentFilter
    pending: Sequence[Tracked[Commitment]]  # These fit the filter's owner and project. The soonest is first.
    late: Sequence[Tracked[Commitment]]
    finished: Sequence[Tracked[Commitment]]
    owners: dict[str, Person]

    @property
    def items(self) -> Sequence[Tracked[Commitment]]:
        return self.late if self.filter.late else self.pending

    @property
    def workloads(self) -> list[Workload]:
        """The person with the most open tasks is first."""
        late_ids, counts = {item.fact.id for item in self.late}, dict[str, Workload]()
        for item in self.pending:
            key = item.details.owner or plain(item.details.owner_name)
            old = counts.get(key) or Workload(self.name_of(item), 0, 0)
            counts[key] = Workload(old.owner, old.open + 1, old.late + (item.fact.id in late_ids))
        return sorted(counts.values(), key=lambda each: (-each.open, -each.late, each.owner))

    def name_of(self, item: Tracked[Commitment]) -> str:
        """Returns the owner's name, in a form that tells two owners of one name apart."""
        owner = self.owners.get(item.details.owner)
        name = distinct_name(owner, self.owners.values()) if owner else ""
        return name if owner and name != owner.name else item.details.owner_name


@dataclass
class CommitmentReportService:
    """Words are looked up among what the turn's place may use. Call it outside a transaction."""

    team: TeamService
    directory: PeopleDirectory
    visibility: VisibilityService
    people: PersonRepository
    memory: Memory

    async def report(
        self, user: UserContext, rooms: Sequence[Room], filter: CommitmentFilter, *, only_rooms: bool = False
    ) -> CommitmentReport:
        """With `only_rooms`, this place's own commitments are left out unless it is one of the rooms."""
        items = [item for item in await self.team.commitments(user, rooms) if item.room in rooms or not only_rooms]
        if filter.owner_name:
            person = await self.people.get(filter.owner) if filter.owner else None
            items = [item for item in items if _is_owned(item.details, person, filter.owner_name)]
        if filter.project:
            is_about = await self._project_test(user, rooms, filter.project)
            items = [item for item in items if is_about(item)]
        pending = [item for item in items if item.details.is_pending]
        late = [item for item in pending if item.details.is_late(item.owner_time(user.now))]
        late.sort(key=lambda item: item.details.deadline(item.owner_time(user.now).tzinfo) or user.now)
        finished = [item for item in items if not item.details.is_pending]
        return CommitmentReport(filter, pending, late, finished, await self._owners(items))

    async def filters(self, turn: Turn, base: CommitmentFilter, owner: str, project: str) -> list[CommitmentFilter]:
        """Returns `base` with these names, once for each person whom `owner` may mean. Raises `UnknownName`."""
        rooms = await self.visibility.rooms(turn)
        items = await self.team.commitments(turn, rooms) if owner or project else []
        if project:
            is_about = await self._project_test(turn, rooms, project := shortened(project, _LONGEST_NAME))
            if not (rooms_named(project, rooms) or any(map(is_about, items))):
                raise UnknownName(project)
        owners = await self._owners_named(turn, rooms, items, shortened(owner, _LONGEST_NAME)) if owner else [("", "")]
        if not owners:
            raise UnknownName(owner)
        return [base.model_copy(update={"owner": id, "owner_name": name, "project": project}) for id, name in owners]

    async def filters_for_words(self, turn: Turn, base: CommitmentFilter, words: str) -> list[CommitmentFilter]:
        """Does what `filters` does, for words that name a person, a room or a project, or a person and one of those."""
        tokens = words.split()
        readings = [(words, ""), ("", words)]
        if any(plain(room.title) == plain(words) for room in await self.visibility.rooms(turn)):
            readings.reverse()
        for index in range(1, len(tokens)) if len(tokens) <= _MOST_WORDS else ():
            first, second = " ".join(tokens[:index]), " ".join(tokens[index:])
            readings += [(first, second), (second, first)]
        for owner, project in readings:
            try:
                return await self.filters(turn, base, owner, project)
            except UnknownName:
                continue
        raise UnknownName(words)

    async def _owners_named(
        self, turn: Turn, rooms: Sequence[Room], items: Sequence[Tracked[Commitment]], name: str
    ) -> list[tuple[str, str]]:
        """Returns the id and the name of each. An owner may have left the room, or never have been in it."""
        members = await self.directory.find(turn, name, rooms)
        others = people_named(name, [*members, *(await self._owners(items)).values()])
        people = list({person.id: person for person in others or members}.values())
        if people:
            return [(person.id, distinct_name(person, people)) for person in people]
        names = {plain(item.details.owner_name): item.details.owner_name for item in items if not item.details.owner}
        return [("", each) for each in look_up(name, names.values(), lambda each: [each]).exact]

    async def _owners(self, items: Sequence[Tracked[Commitment]]) -> dict[str, Person]:
        ids = sorted({item.details.owner for item in items} - {""})
        return {person.id: person for person in await self.people.some(ids)}

    async def _project_test(
        self, user: UserContext, rooms: Sequence[Room], words: str
    ) -> Callable[[Tracked[Commitment]], bool]:
        """A room's name means its items, and those filed under that project. Other words mean the tasks with them."""
        if named := rooms_named(words, rooms):
            return lambda item: item.room in named or plain(item.details.project) == plain(words)
        known = await self.memory.entities.known(await self.visibility.scope(user))
        other_names = [name for entity in known.named(words, user.person.id) for name in entity.names]
        wanted = [Keywords.of(name) for name in (words, *other_names)]
        return lambda item: any(each.occur_in(f"{item.details.project}\n{item.details.task}") for each in wanted)


def _is_owned(commitment: Commitment, person: Person | None, name: str) -> bool:
    """An owner who was recorded only by name is taken for the person who has that whole name."""
    if person and commitment.owner:
        return commitment.owner == person.id
    return plain(commitment.owner_name) == plain(name)
