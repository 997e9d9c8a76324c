"""Stored questions, and the list of open ones on each person."""

from bot.core.identity.models import OpenQuestion, Person
from bot.core.identity.repository import PersonRepository
from bot.core.questions.models import PendingQuestion
from bot.core.replies import ANSWER_IN_WORDS_WITHIN
from bot.infra.jobs.outbox import BUTTONS_WORK_FOR
from bot.infra.repository import PURGE, OwnedRepository, owned_collection
from memory.storage.store import Store

QUESTIONS = owned_collection("offers", PURGE)


class QuestionRepository(OwnedRepository[PendingQuestion]):
    collection = QUESTIONS
    model = PendingQuestion

    def __init__(self, store: Store, people: PersonRepository) -> None:
        super().__init__(store)
        self._people = people

    async def open(self, question: PendingQuestion, listed_as: OpenQuestion | None) -> None:
        """A question that takes a typed answer is also listed on its person, in the place of any on the same topic."""
        await self.save(question, keep=BUTTONS_WORK_FOR if question.choices else ANSWER_IN_WORDS_WITHIN)
        if listed_as and (person := await self._people.get(question.person)):
            replaced = [each.id for each in person.open_questions if each.topic == listed_as.topic]
            await self.stop_waiting(person.id, replaced)
            await self._people.add_open_question(person.id, listed_as)

    async def some(self, person: str, ids: list[str]) -> list[PendingQuestion]:
        return await self._find({"person": person, "id": {"$in": ids}})

    async def close(self, question: PendingQuestion) -> None:
        await self.delete(question)
        if question.on_reply or question.confirmation:
            await self._people.remove_open_questions(question.person, [question.id])

    async def stop_waiting_for(self, person: Person, action: str, **arguments: str) -> None:
        """Takes no more typed answers to the person's questions whose `on_reply` has this action and these values."""
        listed = [each.id for each in person.open_questions if each.action == action]
        found = await self.some(person.id, listed) if listed else []
        ids = [each.id for each in found if each.on_reply and arguments.items() <= each.on_reply.arguments.items()]
        await self.stop_waiting(person.id, ids)

    async def stop_waiting(self, person: str, ids: list[str]) -> None:
        """Takes no more typed answers to these questions. Their buttons go on working."""
        if ids:
            await self._documents.delete_many({"person": person, "id": {"$in": ids}, "choices": []})
            await self._people.remove_open_questions(person, ids)
