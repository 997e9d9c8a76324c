"""What the search store keeps of a fact for working out entities and profiles."""

from memory.storage.store import Document
from memory.types import TRACKED, Fact


def listed_entities(fact: Fact) -> Document:
    """Returns the fields of a listing from which entities and profiles are worked out.

    Neither outside text nor a member's claim about others may give anyone a name, since messages are sent by name.
    """
    may_name = not fact.untrusted and (fact.is_personal or not fact.claimed_in)
    entities = [
        each.model_dump(exclude_defaults=True, exclude=None if may_name else {"aliases"}) for each in fact.entities
    ]
    return {
        "subject": "" if fact.is_personal or fact.subject == "self" or fact.kind in TRACKED else fact.subject,
        "is_personal": fact.is_personal,
        "is_claim": bool(fact.claimed_in) and not fact.is_personal,
        "fact_kind": fact.kind,
        "entities": entities or (),
        "link": fact.link if may_name else None,
    }
