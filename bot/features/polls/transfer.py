"""Exports and restores a person's polls, answers and stand-ups. Nothing that is restored is sent again."""

from dataclasses import dataclass
from typing import TypeVar

from bot.core import UserContext
from bot.core.personal_data import ExportRecord, ExportSection
from bot.core.services.shared.followers import imported_id
from bot.core.services.shared.reverters import Records
from bot.features.polls.models import Poll, PollAnswer, Standup
from bot.features.polls.standups import StandupService
from bot.infra.owned import Owned
from memory.memory import Memory

R = TypeVar("R", bound=Owned)


@dataclass
class PollTransfer:
    standups: StandupService
    memory: Memory

    async def describe(self, user: UserContext) -> ExportSection:
        service, person = self.standups.service, user.person.id
        lines = [
            *(" / ".join([poll.question, *poll.options]) for poll in await service.polls.of_person(person)),
            *(standup.question for standup in await self.standups.standups.of_person(person)),
            *(answer.text for answer in await service.answers.of_person(person) if answer.text),
        ]
        return ExportSection(user.t("polls.export_heading"), [user.t("memory.plain", text=line) for line in lines])

    async def restore_poll(self, user: UserContext, record: ExportRecord) -> bool:
        """A file cannot prove a room or other people, so the poll comes back private and closed."""
        poll = Poll.model_validate(record | {"room": None, "to": user.to, "invitations": [], "state": "closed"})
        return await self._restore(user, self.standups.service.polls, poll)

    async def restore_answer(self, user: UserContext, record: ExportRecord) -> bool:
        """It belongs to no poll, since a file must not cast votes."""
        answer = PollAnswer.model_validate(record | {"poll": ""})
        return await self._restore(user, self.standups.service.answers, answer)

    async def restore_standup(self, user: UserContext, record: ExportRecord) -> bool | None:
        """A stand-up writes to other people, so it has to be set again."""
        return False if await self.standups.standups.get(user.person.id, Standup.model_validate(record).id) else None

    async def _restore(self, user: UserContext, records: Records[R], record: R) -> bool:
        person = user.person.id
        ids = record.id, imported_id(person, record.id)
        is_known = any([await records.get(person, id) for id in ids])
        if is_known or await self.memory.log.any_erased(user.scope, record.derived_from):
            return False
        await records.save(record.model_copy(update={"person": person, "id": ids[1]}))
        return True
