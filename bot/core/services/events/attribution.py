"""Says whose an event is, which need not be whoever told of it, and how far it can be trusted."""

from collections.abc import Sequence

from adapters.common.markdown import plain
from bot.core.context import UserContext
from bot.core.services.people.names import people_named
from memory import Fact
from memory.text.normalization import fold


def concerned_name(fact: Fact) -> str:
    """Returns the name of the person or pet whose event the speaker has told of, or else nothing."""
    if fact.is_personal or fact.communal:
        return ""
    kinds = {entity.kind for entity in fact.entities if fold(fact.subject) in map(fold, entity.names)}
    is_someone = bool(kinds & {"person", "pet"}) if kinds else fact.origin == "third_party"
    return fact.subject if is_someone else ""


def source_of(user: UserContext, fact: Fact, goes: Sequence[str], room: str) -> str:
    """Says whose event it is, who told of it and in which room, as far as that is not plain to the reader."""
    name, is_speaker = concerned_name(fact), fact.person == user.person.id and not user.room
    is_agreed = fact.communal and fact.status != "disputed" and not fact.claimed_in
    name = ", ".join(goes) or name
    if is_speaker or is_agreed or (goes and fact.is_personal):
        return ", ".join(filter(None, [name, room if fact.communal or not is_speaker else ""]))
    if not name:
        return ", ".join(filter(None, [fact.speaker, room]))
    # The speaker's own relative of the same name is not spoken of as a third party.
    is_readers = not user.room and fact.origin == "third_party" and people_named(name, [user.person])
    notes = [plain(user.t("events.yours")) if is_readers else name, plain(user.t("events.told_by", name=fact.speaker))]
    return ", ".join(filter(None, [*notes, room]))


def caveat_of(user: UserContext, fact: Fact, *, is_in_doubt: bool = False) -> str:
    marks = {
        "memory.status_disputed": fact.status == "disputed",
        "memory.by_member": bool(fact.claimed_in),
        "memory.doubtful_note": is_in_doubt or fact.doubted_by is not None,
    }
    return "; ".join(plain(user.t(key)) for key, applies in marks.items() if applies)
