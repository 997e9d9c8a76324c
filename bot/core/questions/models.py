"""Buttons. Each is stored under the person it was sent to, so it outlives a restart and obeys no one else."""

from dataclasses import dataclass, field
from datetime import timedelta

from adapters.events import Button
from bot.core.plugin import Arguments
from bot.infra.records import PURGE, Owned, owned

OFFERS = owned("offers", PURGE)
KEPT = timedelta(days=60)


@dataclass(frozen=True)
class Choice:
    label: str
    action: str
    arguments: Arguments = field(default_factory=dict)


class Offer(Owned):
    """The buttons of one message. The first press spends them all."""

    choices: list[Choice]

    @property
    def buttons(self) -> tuple[Button, ...]:
        return tuple(Button(label=each.label, data=f"{self.id}:{index}") for index, each in enumerate(self.choices))

    def chosen(self, data: str) -> Choice | None:
        return next(
            (each for each, button in zip(self.choices, self.buttons, strict=True) if button.data == data), None
        )


def offer_id(data: str) -> str:
    return data.partition(":")[0]
