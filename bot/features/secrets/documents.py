"""Seals the credentials that are left out of a saved document's text, so that nothing of it is lost."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import say
from bot.core.events import DocumentRead
from bot.features.secrets import formatting
from bot.features.secrets.models import LabelledValue
from bot.features.secrets.service import SecretService, labelled_values
from bot.infra.keyring import KeyUnavailable
from memory.documents import Part
from memory.text.secrets import certain_secrets


@dataclass
class DocumentSealer:
    service: SecretService

    async def seal(self, event: DocumentRead) -> None:
        turn, saved = event.turn.unlogged, event.saved  # A document's words must not enter the log as Kith's own.
        found = await asyncio.to_thread(_values_in, event.parts, saved.title)
        known = await self.service.decrypted_values(turn.scope) if found else set()
        if not (new := [secret for secret in found if secret.value not in known]):
            return

        async def seal() -> None:
            sealing = await self.service.seal(turn, turn.scope.room, new, derived_from=[saved.id])
            say(turn, formatting.sealed(turn, sealing, turn.t("secrets.in_document", title=saved.title)))

        try:
            await turn.work.commit(seal)
        except KeyUnavailable as error:
            say(turn, turn.t("secrets.lost_from_document", title=saved.title, cause=str(error)))


def _values_in(parts: Sequence[Part], title: str) -> list[LabelledValue]:
    """Returns the document's secrets. Each label has the title, so it never replaces what someone has sealed."""
    found = (secret for part in parts for secret in labelled_values(part.text, certain_secrets(part.text)))
    labels = {secret.value: secret.label for secret in found}
    return [
        LabelledValue(label=f"{label} ({title})" if label else title, value=value) for value, label in labels.items()
    ]
