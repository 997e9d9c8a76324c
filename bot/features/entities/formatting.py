"""Words what is known of people and things."""

from collections.abc import Sequence

from adapters.common.markdown import plain
from bot.core import Choice, Question, Reply, UserContext
from bot.core.formatting import item_line, listing
from bot.features.entities.models import AmbiguousName, EntityCard, LinkEntities, Lookalikes
from bot.infra.i18n import Markup, paragraphs, shortened
from memory import Entity, Fact, Item, KnownEntity
from memory.entities.grouping import is_one_name_twice
from memory.types import Link

_LISTED = 30
_FACTS_ON_A_CARD = 10


def introduction(user: UserContext, entity: KnownEntity) -> Markup:
    """Returns, for example, "Helga (also Oma; Ana's mother)"."""
    roles = {(each.speaker, each.role): None for each in entity.roles if each.holds}
    notes = [user.t("entities.also", names=", ".join(entity.names[1:]))] if entity.names[1:] else []
    notes += [user.t("entities.role", speaker=speaker, role=role) for speaker, role in roles]
    name = shortened(entity.name, 80)
    return user.t("memory.noted" if notes else "memory.plain", text=name, notes=Markup("; ".join(notes)))


def beings(user: UserContext, entities: Sequence[KnownEntity]) -> Reply:
    if not entities:
        return Reply(user.t("entities.nobody"))
    lines = listing(user, [introduction(user, each) for each in entities], _LISTED)
    return Reply(paragraphs(lines, user.t("entities.how")), _sources(*entities[:_LISTED]))


def card(user: UserContext, found: EntityCard) -> Reply:
    lines = listing(user, [_fact_line(user, fact) for fact in found.facts], _FACTS_ON_A_CARD)
    sources = [*_sources(found.entity), *(fact.id for fact in found.facts[:_FACTS_ON_A_CARD])]
    return Reply(paragraphs(introduction(user, found.entity), lines or None), sources)


def profile(user: UserContext, name: str, facts: Sequence[Item]) -> Reply:
    if not facts:
        return Reply(user.t("entities.no_profile", name=shortened(name, 80)))
    lines = listing(user, [item_line(user, fact) for fact in facts], _LISTED)
    text = paragraphs(user.t("entities.profile", name=shortened(name, 80)), lines, user.t("entities.profile_how"))
    return Reply(text, [fact.id for fact in facts[:_LISTED]])


def near_name(user: UserContext, name: str, near: KnownEntity) -> Reply:
    return Reply(user.t("entities.near", name=name, near=shortened(near.name, 80)), _sources(near))


def ambiguous(user: UserContext, cause: AmbiguousName) -> Reply:
    lines = listing(user, [introduction(user, each) for each in cause.entities], _LISTED)
    return Reply(paragraphs(user.t("entities.which", name=cause.words), lines), _sources(*cause.entities))


def statement(user: UserContext, sides: tuple[Entity, Entity], link: Link) -> str:
    """Returns the text of the fact that stores a link."""
    if is_one_name_twice(sides):
        return plain(user.t(f"entities.own_is_{link}", speaker=user.person.name, name=sides[0].name))
    one, other = (f"{each.name} ({each.role})" if each.name and each.role else each.name or each.role for each in sides)
    return plain(user.t(f"entities.are_{link}", one=one, other=other))


def are_they_one(user: UserContext, pair: Lookalikes, room: str | None) -> Question:
    new, known, (one, other) = pair.new, pair.known, pair.sides
    choices = [
        Choice(user.t(f"entities.{link}"), LinkEntities(one=one, other=other, link=link, room=room))
        for link in ("same", "different")
    ]
    key = "entities.is_it_one" if new is known else "entities.are_they_one"
    text = user.t(key, one=introduction(user, new), other=introduction(user, known))
    return Question(text, _sources(new, known), choices=choices)


def _fact_line(user: UserContext, fact: Fact) -> Markup:
    notes = [fact.speaker, user.day(fact.valid_from)]
    notes += [user.t("memory.status_disputed")] if fact.status == "disputed" else []
    notes += [user.t("memory.doubtful_note")] if fact.doubted_by else []
    notes += [user.t("memory.by_member")] if fact.claimed_in else []
    return user.t("memory.noted", text=shortened(fact.text, 300), notes=", ".join(filter(None, notes)))


def _sources(*entities: KnownEntity) -> list[str]:
    return [id for entity in entities for id in (*entity.named_by.values(), *(each.fact for each in entity.roles))]
