"""/todo, and the buttons of a commitment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core import Person, PersonRepository, Phrases, Question, Reply, Room, Turn, UserContext, log_message, say
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Unreachable
from bot.core.services.reaching.service import ReachService, rooms_named
from bot.features.team.lines import commitment_buttons, commitment_line
from bot.features.team.models import ChangeCommitment, Commitment, CommitmentAction, CommitmentButton, Grounds, Tracked
from bot.features.team.rules import Outcome, due_from, handed_to, settled
from bot.features.team.service import TeamService
from bot.features.team.tracker import TeamTracker
from bot.infra.i18n import Markup, paragraphs, shortened
from bot.timeparse import without_times
from bot.timeparse.checking import time_words
from memory import NotFound
from memory.text.lookup import is_name_among, look_up
from memory.text.normalization import plain
from memory.text.terms import terms

TODO_PHRASES = Phrases(
    (r"who(?:['’]?s| is) (?:doing|on) what|who owes what|谁负责什么", ""),
    (r"what (?:do i owe|have i promised|am i on the hook for)|我答应了什么", "mine"),
)

_LISTED = 40
_WITH_BUTTONS = 4
_ACTIONS: dict[str, CommitmentAction] = {"done": "done", "完成": "done", "drop": "drop", "取消": "drop"}
_ACTIONS |= {"yes": "accept", "take": "accept", "接受": "accept", "no": "refuse", "拒绝": "refuse"}
_OUTCOMES: dict[CommitmentAction, Outcome] = {"done": "done", "drop": "dropped", "refuse": "refused"}
_ADD = ("add", "添加")
_VERBS = (*_ACTIONS, *_ADD, "give", "move", "mine", "我的")
_OWNER_FIRST = re.compile(r"@(\S+?)[:：]? +(.+)|([^:：\d]{1,40})[:：]\s*(.+)", re.DOTALL)
_LAST_TO = re.compile(r"(.+) to (.+)", re.IGNORECASE | re.DOTALL)
_BY = re.compile(r"(.+?),? (?:by|due|before) (.+)", re.IGNORECASE | re.DOTALL)


@dataclass
class TodoHandlers:
    service: TeamService
    tracker: TeamTracker
    membership: MembershipService
    reach: ReachService
    people: PersonRepository

    async def command(self, turn: Turn, words: str) -> None:
        rooms, named = await self.membership.rooms_here(turn), None
        said = words.split()
        cut = next((place for place, word in enumerate(said) if word.lower() in _VERBS), len(said))
        if cut and len(found := rooms_named(" ".join(said[:cut]), rooms)) == 1:
            rooms, named, said = found, found[0], said[cut:]
        verb, rest = said[0].lower() if said else "", " ".join(said[1:])
        warning = await self.tracker.catch_up(turn, rooms)
        if verb in ("", "mine", "我的"):
            return await self._list(turn, rooms, named, warning, mine=bool(verb) or not (named or turn.room))
        if verb not in _VERBS or not rest:
            return say(turn, turn.t("team.todo_how"))
        try:
            if verb in _ADD:
                return await self._add(turn, named or turn.room, rest, words)
            return await self._change(turn, rooms, verb, rest, words)
        except Unreachable as refusal:
            return say(turn, refusal.wording)

    async def press(self, turn: Turn, button: CommitmentButton) -> None:
        mine = await self.service.own_commitments(turn, await self.membership.rooms_here(turn))
        item = next((each for each in mine if each.fact.id == button.fact), None)
        if item is None:
            return say(turn, turn.t("team.changed_since"))
        return await self._store(turn, "", item.room, _after(turn, item.it, button.action), item)

    async def agenda(
        self, user: UserContext, rooms: Sequence[Room], start: datetime, end: datetime
    ) -> list[AgendaEntry]:
        entries = []
        for item in await (self.service.commitments if user.room else self.service.own_commitments)(user, rooms):
            it, zone = item.it, user.now.tzinfo
            at, deadline = it.due_at(zone), it.deadline(zone)
            if it.state == "open" and at and deadline and deadline > start and at < end:
                whose = it.owner_name if user.room else item.room.title if item.room else ""
                text = str(user.t("team.agenda", task=Markup(it.task)))
                entries.append(
                    AgendaEntry(
                        item.fact.id, at, text, not it.has_time, None, whose, [item.fact.id], item.room is not None
                    )
                )
        return entries

    async def _list(
        self, turn: Turn, rooms: Sequence[Room], named: Room | None, warning: Markup | None, *, mine: bool
    ) -> None:
        items = await (self.service.own_commitments if mine else self.service.commitments)(turn, rooms)
        items = [item for item in items if item.it.is_pending and (item.room or not named)]
        if not items:
            return say(
                turn, paragraphs(turn.t("team.none_mine" if mine else "team.none"), warning, turn.t("team.add_how"))
            )
        offers: list[tuple[Tracked[Commitment], CommitmentAction]] = []
        for item in items[:_WITH_BUTTONS] if mine and not turn.room else ():
            offers += [(item, "accept"), (item, "refuse")] if item.it.state == "proposed" else [(item, "done")]
        lines = listing(turn, [commitment_line(turn, item) for item in items], _LISTED)
        quotes = [item.fact.id for item in items[:_LISTED]]
        buttons = commitment_buttons(turn, offers)
        return say(turn, Question(paragraphs(lines, warning), quotes, choices=buttons, shared=True))

    async def _add(self, turn: Turn, room: Room | None, words: str, typed: str) -> None:
        owner, first = turn.person, _OWNER_FIRST.fullmatch(words)
        if first and room:
            owner, words = await self._member(turn, room, first[1] or first[3]), first[2] or first[4]
        elif first and await self.reach.directory.find(
            turn, first[1] or first[3], await self.membership.rooms_here(turn)
        ):
            return say(turn, turn.t("team.which_room"))
        task, due = _task_and_due(turn, words)
        if not task:
            return say(turn, turn.t("team.add_how"))
        same = (
            item
            for item in await self.service.commitments(turn, [room] if room else [])
            if item.it.is_pending and (item.room, item.it.owner, plain(item.it.task)) == (room, owner.id, plain(task))
        )
        old = next(same, None)
        new = old.it if old else Commitment(task=task, state="proposed", owner=owner.id, owner_name=owner.name)
        new = settled(new.with_changes(due=due or new.due), "open", {turn.person.id})
        return await self._store(turn, typed, room, new, old)

    async def _change(self, turn: Turn, rooms: Sequence[Room], verb: str, words: str, typed: str) -> None:
        target = ""
        if verb in ("give", "move"):
            if not (parts := _LAST_TO.fullmatch(words)):
                return say(turn, turn.t("team.todo_how"))
            words, target = parts[1], parts[2]
        if verb == "move":
            if not (due := due_from(target, turn.said_at, turn.zone)):
                return say(turn, turn.t("team.bad_time", words=shortened(target, 60)))
            target = due
        items = await self.service.commitments(turn, rooms)
        pending, tasks = [item for item in items if item.it.is_pending], [item.it.task for item in items]
        meant = look_up(words, pending, lambda item: [item.it.task])
        if not meant.exact:
            meant = look_up(words, pending, lambda item: [f"{item.it.owner_name} {item.it.task}"])
        # A task that is over is not mistaken for an open one that has further words.
        is_of_another = meant.only and not is_name_among(words, [meant.only.it.task]) and is_name_among(words, tasks)
        if meant.only and not is_of_another:
            return await self._apply(turn, meant.only, verb, target, typed)
        options = [
            Option(
                commitment_line(turn, item),
                ChangeCommitment(fact=item.fact.id, verb=verb, target=target),
                [item.fact.id],
            )
            for item in meant.candidates
        ]
        if not options:
            return say(turn, turn.t("team.no_such", words=shortened(words, 60)))
        say(turn, which_one(turn, options))
        return None

    async def change_chosen(self, turn: Turn, chosen: ChangeCommitment) -> None:
        items = await self.service.commitments(turn, await self.membership.rooms_here(turn))
        item = next((each for each in items if each.fact.id == chosen.fact and each.it.is_pending), None)
        if item is None:
            return say(turn, turn.t("team.changed_since"))
        try:
            return await self._apply(turn, item, chosen.verb, chosen.target, "")
        except Unreachable as refusal:
            return say(turn, refusal.wording)

    async def _apply(self, turn: Turn, item: Tracked[Commitment], verb: str, target: str, typed: str) -> None:
        if verb == "move":
            new = settled(item.it.with_changes(due=target), "open", {turn.person.id})
        elif verb == "give":
            if item.room is None:
                return say(turn, turn.t("team.which_room"))
            owner = await self._member(turn, item.room, target)
            new = settled(handed_to(item.it, owner.id, owner.name), "open", {turn.person.id})
        else:
            new = _after(turn, item.it, _ACTIONS[verb])
        return await self._store(turn, typed, item.room, new, item)

    async def _member(self, turn: Turn, room: Room, name: str) -> Person:
        """Raises `Unreachable`."""
        contacts = await self.reach.resolve(turn.in_room(room), name)
        if len(contacts) > 1:
            raise Unreachable(turn.t("team.one_owner"))
        return contacts[0].person

    async def _store(
        self, turn: Turn, typed: str, room: Room | None, new: Commitment, old: Tracked[Commitment] | None
    ) -> None:
        async def write() -> None:
            grounds = Grounds(turn, await log_message(turn, "command", f"/todo {typed}"))
            try:
                item = await self.service.commit(grounds, room, new, old)
            except NotFound:
                return say(turn, turn.t("team.changed_since"))
            line = commitment_line(turn, item, "" if room else turn.t("team.only_yours"))
            return say(turn, Reply(turn.t("team.noted", line=line), [item.fact.id]))

        await turn.work.commit_and_finish(write)


def _after(user: UserContext, commitment: Commitment, action: CommitmentAction) -> Commitment:
    if action == "accept":
        commitment = handed_to(commitment, user.person.id, user.person.name)
    elif action == "delay":
        due = max(commitment.due_at(user.now.tzinfo) or user.now, user.now) + timedelta(days=1)
        later = due.isoformat(timespec="minutes") if commitment.has_time else due.date().isoformat()
        commitment = commitment.with_changes(due=later)
    return settled(commitment, _OUTCOMES.get(action, "open"), {user.person.id})


def _task_and_due(turn: Turn, words: str) -> tuple[str, str]:
    said = _BY.fullmatch(words)
    if said and not terms(without_times(said[2], turn.now)) and (due := due_from(said[2], turn.said_at, turn.zone)):
        return said[1], due
    if not (due := due_from(time_words(words, turn.now), turn.said_at, turn.zone)):
        return words, ""
    task = " ".join(without_times(words, turn.now).split())
    return re.sub(r"(?i)^(?:之?前)\s*| (?:by|due|before|on)$", "", task).strip(" ,，"), due
