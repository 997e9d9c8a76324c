"""Says whose a dated fact is, which need not be whoever told of it."""

from memory import Fact
from memory.text.normalization import fold


def concerned_name(fact: Fact) -> str:
    """Returns the name of the person or pet whose event the speaker has told of, or else nothing."""
    if fact.is_personal or fact.communal:
        return ""
    kinds = {entity.kind for entity in fact.entities if fold(fact.subject) in map(fold, entity.names)}
    is_someone = bool(kinds & {"person", "pet"}) if kinds else fact.origin == "third_party"
    return fact.subject if is_someone else ""
