"""/standup, and the timer that starts each one."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Person, Reply, Room, Turn, say
from bot.core.phrases import OFF_WORDS, ON_WORDS
from bot.core.services.people.membership import MembershipService
from bot.core.services.reaching.models import Unreachable
from bot.core.turn_log import log_request
from bot.features.polls import formatting, parsing
from bot.features.polls.answering import PollAnswering
from bot.features.polls.delivery import PollDelivery
from bot.features.polls.models import LeaveStandups, PollRefused, StandupDraft, StartStandup
from bot.features.polls.service import is_shut_out
from bot.features.polls.standups import StandupService
from bot.infra.i18n import paragraphs

_ME = ("me", "我")


@dataclass
class StandupHandlers:
    service: StandupService
    answering: PollAnswering
    delivery: PollDelivery
    membership: MembershipService

    async def command(self, turn: Turn, arguments: str) -> None:
        words = arguments.lower().split()
        switch = [word for word in words if word not in _ME]
        if len(words) == 2 and len(switch) == 1 and switch[0] in (*ON_WORDS, *OFF_WORDS):
            rooms = [room.id for room in await self.membership.rooms_here(turn)]

            async def choose() -> None:
                say(turn.in_private_chat(), await self.set_left(turn, rooms, left=switch[0] in OFF_WORDS))

            return await turn.work.commit_and_finish(choose)
        try:
            if not words:
                return await self._status(turn)
            is_off = arguments.lower() in (*OFF_WORDS, "stop")
            if turn.room is None and not is_off and (running := await self.answering.running_standups(turn)):
                return await turn.work.commit_and_finish(
                    lambda: self.answering.add_to_standup(turn, running, arguments)
                )
            draft = None if is_off else await self.draft(turn, *parsing.around_colon(arguments))

            async def change() -> None:
                await log_request(turn, turn.request)
                say(turn, await (self.set(turn, draft, turn.derived_from) if draft else self.stop(turn)))

            return await turn.work.commit_and_finish(change)
        except PollRefused as refused:
            return say(turn, formatting.refusal(turn, refused))

    async def draft(self, turn: Turn, when: str, question: str) -> StandupDraft:
        """It asks the platform. Raises `PollRefused`."""
        room = _room(turn)
        await self.service.shared.require_admin(turn, room)
        schedule, question = parsing.read_standup_time(turn, when), question.strip() or turn.t("polls.usual_question")
        return StandupDraft(room, schedule, str(question), await self._members(room))

    async def set(self, turn: Turn, draft: StandupDraft, sources: Sequence[str]) -> Reply:
        await self.service.set(turn, draft, sources)
        return Reply(formatting.standup_set(turn, draft.schedule, draft.question, draft.members), sources)

    async def stop(self, turn: Turn) -> Reply:
        had_one = await self.service.stop(turn, _room(turn))
        return Reply(turn.t("polls.standup_off" if had_one else "polls.no_standup"), undoable=had_one)

    async def set_left(self, turn: Turn, rooms: Sequence[str], *, left: bool) -> Reply:
        await self.service.set_left(turn, rooms, left=left)
        return Reply(turn.t("polls.left_standups" if left else "polls.joined_standups"))

    async def leave(self, turn: Turn, button: LeaveStandups) -> None:
        say(turn, await self.set_left(turn, [button.room], left=True))

    async def start(self, turn: Turn, _: StartStandup) -> None:
        members, refusal = list[Person](), None
        try:
            members = await self._members(_room(turn))
        except PollRefused as refused:
            refusal = formatting.refusal(turn, refused)

        async def start() -> None:
            if await self.service.start_if_due(turn, members) and refusal:
                say(turn, refusal)

        await turn.work.commit_and_finish(start)

    async def skip(self, turn: Turn, _: StartStandup) -> None:
        if standup := await self.service.standups.of_room(_room(turn).id):
            await self.service.skip(turn, standup)

    async def _status(self, turn: Turn) -> None:
        if turn.room and (standup := await self.service.standups.of_room(turn.room.id)):
            maker, members = await self.service.people.get(standup.person), await self._members(turn.room)
            text = formatting.standup_set(turn, standup.schedule, standup.question, members)
            is_paused = maker and is_shut_out(maker, turn.room)
            say(turn, turn.t("polls.standup_paused") if is_paused else Reply(text, [standup.id]))
        elif turn.room or not await self.delivery.ask_again(turn):
            say(turn, paragraphs(turn.t("polls.no_standup") if turn.room else None, turn.t("polls.standup_how")))

    async def _members(self, room: Room) -> list[Person]:
        try:
            return await self.service.members(room)
        except Unreachable as refusal:
            raise PollRefused("large_standup", **refusal.details) from None


def _room(turn: Turn) -> Room:
    if turn.room is None:
        raise PollRefused("standup_how")
    return turn.room
