"""Asks a full model which things a change affects, and how they should read now."""

from collections.abc import Sequence
from dataclasses import dataclass
from json import dumps

from pydantic import BaseModel

from bot.core import UserContext
from bot.features.following.models import Assessment, Inquiry, News
from bot.infra.models import Models
from bot.infra.prompts import prompt
from memory import Fact

_THINGS_A_CALL = 100
_OTHER_FACTS = 12


class Assessments(BaseModel):
    things: list[Assessment] = []


@dataclass
class FollowerJudge:
    models: Models

    async def assess(
        self, user: UserContext, news: News, inquiries: Sequence[Inquiry], others: Sequence[Fact]
    ) -> dict[str, Assessment]:
        """Returns, by a thing's id, the assessments that the model gave. Raises `ModelUnavailable`."""
        found: dict[str, Assessment] = {}
        for start in range(0, len(inquiries), _THINGS_A_CALL):
            batch = dict(enumerate(inquiries[start : start + _THINGS_A_CALL], 1))
            lines = [f"Now: {user.now:%A %Y-%m-%d %H:%M}", *_describe(user, news)]
            lines += [f"Still true: {_fact_line(user, fact)}" for fact in others[-_OTHER_FACTS:]]
            lines += ["THINGS", *(f"{number}. {_thing_line(user, inquiry)}" for number, inquiry in batch.items())]
            answer = await self.models.ask(
                prompt(__package__, "follow"),
                "\n".join(lines),
                Assessments,
                purpose="follow",
                person=user.person.id,
                room=user.scope.room,
            )
            given = answer.things if answer else []
            found |= {batch[each.number].follower.key.id: each for each in given if each.number in batch}
        return found


def _describe(user: UserContext, news: News) -> list[str]:
    labels = ("No longer true", "True now" if news.old else "Newly learned")
    labels = ("One side", "The other side") if news.kind == "disputed" else labels
    return [
        f"{label}: {_fact_line(user, fact)}" for label, fact in zip(labels, (news.old, news.new), strict=True) if fact
    ]


def _fact_line(user: UserContext, fact: Fact) -> str:
    at = fact.event_at.astimezone(user.now.tzinfo) if fact.event_at and not fact.all_day else None
    return f"{dumps(fact.text, ensure_ascii=False)} (said by {fact.speaker}{f'; {at:%a %Y-%m-%d %H:%M}' if at else ''})"


def _thing_line(user: UserContext, inquiry: Inquiry) -> str:
    follower = inquiry.follower
    whose = f"about {follower.about}, told by" if follower.about else "of"
    notes = [f"{follower.key.kind} {whose} {inquiry.owner.name}", *(f"for {one.name}" for one in inquiry.receivers)]
    notes += [f"{follower.at.astimezone(user.now.tzinfo):%a %Y-%m-%d %H:%M}"] if follower.at else []
    return f"{dumps(follower.text, ensure_ascii=False)} ({'; '.join(notes)})"
