"""A typed yes or no, as the answer to `Turn.confirm`."""

import re
from datetime import datetime, timedelta

from bot.core.plugin import Action, Arguments, Feature, Pass
from bot.core.questions.models import OFFERS, Choice, Offer
from bot.core.turn import Turn
from bot.infra.records import Records

_STILL_ASKING = timedelta(minutes=15)
_YES = re.compile(r"(?:y|yes|yeah|yep|sure|ok|okay|go ahead|do it)(?:,? please)?|是的?|好的?|对|确认|确定|可以")
_NO = re.compile(r"(?:n|no|nope|cancel|don['’]?t|never ?mind)(?:,? thanks)?|不|不要|不用|取消|算了")


async def _answer(turn: Turn, arguments: Arguments) -> None:
    offers = Records(turn.core.store, OFFERS, Offer)
    offer = await offers.get(turn.person.id, arguments["offer"])
    choice = _meant(turn.text, offer) if offer else None
    if offer is None or choice is None or not await _is_still_asking(turn, arguments["at"], arguments["asked"]):
        raise Pass
    await turn.act(turn.core.features.actions[choice.action], choice.arguments, lambda: offers.delete(offer))


def _meant(text: str, offer: Offer) -> Choice | None:
    said = text.strip().rstrip(".!。！").casefold()
    for words, choice in zip((_YES, _NO), offer.choices, strict=True):
        if said == choice.label.casefold() or words.fullmatch(said):
            return choice
    return None


async def _is_still_asking(turn: Turn, asked_at: datetime, request: list[str]) -> bool:
    """If Kith has spoken of anything but the request since, a yes may be the answer to that."""
    latest = await turn.core.memory.log.recent(turn.scope, turn.conversation, 1)
    spoke_since = any(entry.at > asked_at and not {*request} & {entry.id, *entry.rests_on} for entry in latest)
    return turn.now - asked_at < _STILL_ASKING and not spoke_since


CONFIRMING = Feature(actions={"confirm": Action(_answer, atomic=False)})
