"""Registers moderation, with the journal and the requests of `core.services.shared`."""

from bot.core import Container, Handler, PersonalData, Plugin
from bot.core.services.shared.models import AnswerRequest, ApplyApproved, ApplyPassedOn, JournalEntry, PassOnChange
from bot.core.services.shared.repository import CHANGE_REQUESTS, JOURNAL, LOCKS
from bot.features.moderation.requests import RequestHandlers


def create(container: Container) -> Plugin:
    requests = container[RequestHandlers]
    return Plugin(
        actions=[
            Handler(AnswerRequest, requests.answer, consent=True),
            Handler(PassOnChange, requests.pass_on, consent=True),
        ],
        jobs=[
            Handler(ApplyApproved, requests.apply_approved, atomic=False),
            Handler(ApplyPassedOn, requests.apply_passed_on, atomic=False),
        ],
        personal_data=[
            PersonalData(
                JOURNAL,
                text_fields=["thing.title", "now", "before", "after"],
                contributors_field="contributors",
                leaves=JournalEntry.without_words,
            ),
            PersonalData(
                CHANGE_REQUESTS,
                text_fields=["thing.title", "words"],
                contributors_field="contributors",
                withheld=["payload"],
            ),
        ],
        collections=[LOCKS],
    )
