"""What the search store keeps of a fact for working out entities and profiles."""

from memory.entities.spelling import name_key
from memory.storage.store import Document
from memory.types import TRACKED, Entity, Fact


def listed_entities(fact: Fact) -> Document:
    """Returns the fields of a listing from which entities and profiles are worked out."""
    entities = [
        each.model_dump(exclude_defaults=True, exclude=None if _may_name(fact, each) else {"aliases"})
        for each in fact.entities
    ]
    return {
        "subject": "" if fact.is_personal or fact.subject == "self" or fact.kind in TRACKED else fact.subject,
        "is_personal": fact.is_personal,
        "is_claim": bool(fact.claimed_in) and not fact.is_personal,
        "fact_kind": fact.kind,
        "entities": entities or (),
        "link": None if fact.untrusted or fact.claimed_in else fact.link,
    }


def _may_name(fact: Fact, entity: Entity) -> bool:
    """Messages are sent by name, so outside text names nobody, and a member's claim names only that member."""
    return not fact.untrusted and (not fact.claimed_in or name_key(entity.name) == name_key(fact.speaker))
