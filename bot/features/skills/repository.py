"""Stored trials. The skills themselves are pages."""

from bot.features.skills.models import Trial
from bot.infra.repository import PURGE, OwnedRepository, owned_collection

TRIALS = owned_collection("trials", PURGE)


class TrialRepository(OwnedRepository[Trial]):
    collection = TRIALS
    model = Trial
