"""Joins the changes that one turn wants in a thing, so that nobody can agree to only half of them."""

from adapters.common.markdown import plain
from bot.core.context import UserContext
from bot.core.payloads import Payload, StoredPayload
from bot.core.ports import SharedThing
from bot.core.services.shared.formatting import wanted_change
from bot.core.services.shared.models import ChangeRequest, ProposedChange, SeveralChanges

_CLEAR_FROM_THEIR_WORDS = ("change", "reword", "move")


def joined(user: UserContext, thing: SharedThing, earlier: ProposedChange, later: ProposedChange) -> ProposedChange:
    if StoredPayload.of(later.payload) in _steps(earlier.payload):
        return earlier
    is_alike = earlier.action == later.action
    words = [
        one.words
        if is_alike or one.action in _CLEAR_FROM_THEIR_WORDS
        else plain(wanted_change(user, one.action, thing, one.words))
        for one in (earlier, later)
    ]
    return ProposedChange(
        earlier.action if is_alike else "change",
        _both(earlier.payload, later.payload),
        "; ".join(filter(None, words)),
        is_partial=True,
        only_here=_both(earlier.only_here, later.only_here) if earlier.only_here and later.only_here else None,
        id=earlier.id,
    )


def proposal_of(request: ChangeRequest) -> ProposedChange:
    steps = SeveralChanges(steps=_unpacked(request.payload))
    return ProposedChange(request.action, steps, request.words, is_partial=True, id=request.proposal)


def _both(first: Payload, second: Payload) -> SeveralChanges:
    return SeveralChanges(steps=[*_steps(first), *_steps(second)])


def _steps(payload: Payload) -> list[StoredPayload]:
    return _unpacked(StoredPayload.of(payload))


def _unpacked(stored: StoredPayload) -> list[StoredPayload]:
    is_several = stored.action == SeveralChanges.stored_as
    return SeveralChanges.model_validate(stored.arguments).steps if is_several else [stored]
