"""/admin, /ban and /newcomers"""

from dataclasses import dataclass

from bot.core import PersonRepository, Room, Turn, say
from bot.core.phrases import OFF_WORDS
from bot.core.services.people.membership import MembershipService
from bot.core.turn import NotAllowed
from bot.features.members import formatting
from bot.features.members.models import RoleAction, SetRole
from bot.features.members.service import MemberService

_SHARES = {"show": True, "显示": True, "hide": False, "隐藏": False}


@dataclass
class MemberHandlers:
    service: MemberService
    membership: MembershipService
    people: PersonRepository

    async def admin(self, turn: Turn, words: str) -> None:
        if words:
            return await self._set_role(turn, words, "name_admin", "drop_admin")
        return say(turn.unlogged, formatting.people_list(turn, "admins", await self.membership.admins(this_room(turn))))

    async def ban(self, turn: Turn, words: str) -> None:
        if words:
            return await self._set_role(turn, words, "ban", "unban")
        private = turn.in_private_chat().unlogged
        return say(private, formatting.people_list(private, "banned", await self.service.banned(turn, this_room(turn))))

    async def chosen(self, turn: Turn, button: SetRole) -> None:
        if (person := await self.people.get(button.person)) is None:
            return say(turn, turn.t("turn.button_spent"))
        return say(
            turn, formatting.role_set(turn, await self.service.set_role(turn, this_room(turn), person, button.action))
        )

    async def newcomers(self, turn: Turn, words: str) -> None:
        room = this_room(turn)
        if words.lower() in _SHARES:
            room = await self.service.share_history(turn, room, shares=_SHARES[words.lower()])
        say(
            turn,
            turn.t("members.history_how") if words and words.lower() not in _SHARES else formatting.history(turn, room),
        )

    async def _set_role(self, turn: Turn, words: str, on: RoleAction, off: RoleAction) -> None:
        first, _, rest = words.partition(" ")
        action, name = (off, rest) if first.lower() in OFF_WORDS and rest else (on, words)
        people = await self.service.find(turn, this_room(turn), name)
        if len(people) != 1:
            return say(turn, formatting.which_person(turn, name, people, action))
        return await self.chosen(turn, SetRole(action=action, person=people[0].id))


def this_room(turn: Turn) -> Room:
    if turn.room is None:
        raise NotAllowed(turn.t("members.only_in_room"))
    return turn.room
