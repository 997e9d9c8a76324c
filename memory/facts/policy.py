"""Decides what to store, once a judge has said how a new fact relates to the known ones. All functions are pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from memory.facts.events import bearing_on_event, continuing, without_known_event
from memory.facts.reader import Verdict
from memory.facts.views import changed, claim_of, with_pins_of
from memory.text.normalization import plain, without_full_stop
from memory.text.terms import has_chinese, words
from memory.types import STRETCH, Change, ConflictChoice, ConflictQuestion, Fact, Origin, Reason, Source, new_id

_MOST_CONFIRMATIONS = 5
"""A fact confirmed more often than this is asked about before it changes."""

_STRENGTH: dict[Origin, int] = {"stated": 2, "inferred": 1, "third_party": 1}
_DOUBTFUL = 0.5
_MAX_MERGED_CHARACTERS = 300

Judged = Sequence[tuple[Fact, Verdict]]


@dataclass
class Plan:
    """The fact versions to store, and the changes to report."""

    writes: list[Fact] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    doubted: list[Fact] = field(default_factory=list)
    """The change makes these other facts doubtful. They are stored too."""
    amended: Fact | None = None
    """The plan opens no version, and only changes how this stored one stands in one room. This is how it was before."""


def reconcile(new: Fact, judged: Judged) -> Plan:
    """Returns what to store for `new`. `judged` pairs each related known fact with its verdict, nearest first."""
    judged = with_reschedulings(new, judged)
    conflicts = [(old, verdict) for old, verdict in judged if verdict.relation in ("replaces", "retracts")]
    if not new.live and conflicts:
        return _reconcile_past_fact(new, conflicts)
    same = next((old for old, verdict in judged if verdict.relation == "same" and old.person == new.person), None)
    if same:
        new = confirmed(same, new)
        open_conflicts = [
            (old, verdict)
            for old, verdict in conflicts
            if same.live and not (old.status == same.status == "disputed" or _are_unsettled(old, same))
        ]
        plan = _resolve_conflicts(new, open_conflicts, is_stored=True)
        return plan if plan.changes else Plan([new], [Change(kind="confirmed", person=new.person, new=new)])
    if later := [(old, verdict) for old, verdict in conflicts if old.said_at > new.said_at or not old.live]:
        return _reconcile_late_fact(new, *min(later, key=lambda pair: pair[0].valid_from))
    if conflicts:
        return _resolve_conflicts(new, conflicts, is_stored=False)
    for old, verdict in judged:
        if verdict.relation == "refines" and verdict.sure and (merged := _merged(old, new)):
            closed = changed(old, status="replaced", valid_to=merged.valid_from)
            return Plan([closed, merged], [Change(kind="refined", person=new.person, old=closed, new=merged)])
    new = without_known_event(new, judged)
    return Plan([new], [Change(kind="added", person=new.person, new=new)])


def with_reschedulings(new: Fact, judged: Judged) -> Judged:
    return [
        (
            old,
            verdict.model_copy(update={"relation": "replaces"})
            if verdict.relation == "same" and _reschedules(old, new)
            else bearing_on_event(old, new, verdict),
        )
        for old, verdict in judged
    ]


def corrected(old: Fact, new: Fact, rivals: Sequence[Fact], unsettled: Sequence[ConflictQuestion] = ()) -> Plan:
    """Returns the plan for a person's own rewording of a fact, which also replaces the `rivals` that dispute it.

    The `unsettled` questions about the old wording are asked again about the new one.
    """
    status = old.status if unsettled else "current"
    if old.live and (old.person, old.text, old.event_at) == (new.person, new.text, new.event_at):
        successor, unsettled = changed(confirmed(old, new), status=status), ()
        plan = Plan([successor], [Change(kind="confirmed", person=new.person, new=successor)])
    else:
        successor, plan = _as_next_version(old, new), Plan()
        if unsettled:
            successor = contradicting(changed(successor, status=status), [other_side(each, old) for each in unsettled])
        plan.writes.append(successor)
        rivals = [old, *rivals]
    for fact in rivals:
        closed = fact if fact.valid_to else _closed(fact, new, "replaces")
        plan.writes.append(closed)
        plan.changes.append(Change(kind="replaced", person=new.person, old=closed, new=successor))
    for each in unsettled:
        earlier, later = (successor if side.version == old.version else side for side in (each.old, each.new))
        plan.changes.append(ask(earlier, later, each.relation, each.reason, new.person if each.room else each.person))
    return plan


def other_side(question: ConflictQuestion, fact: Fact) -> Fact:
    return question.new if question.old.version == fact.version else question.old


def reason_to_ask(old: Fact, new: Fact, verdict: Verdict) -> Reason | None:
    """Returns why the person must be asked before `new` replaces `old`, or None if they need not be."""
    if old.is_own_word_against(new.person):
        return "disagreement"
    if old.confirmations > _MOST_CONFIRMATIONS:
        return "often_confirmed"
    if _STRENGTH[new.origin] < _STRENGTH[old.origin]:
        return "weaker_source"
    same_messages = {source.message_id for source in old.sources} == {source.message_id for source in new.sources}
    is_edit = same_messages and old.sources != new.sources and old.said_at == new.said_at
    if is_edit or (verdict.sure and new.confidence >= _DOUBTFUL):
        return None
    return "unsure" if old.person == new.person else "disagreement"


def confirmed(old: Fact, repeat: Fact) -> Fact:
    """Returns `old` after it was stated again. That adds a confirmation only in another stretch of talk."""
    sources = _all_sources(old.sources, repeat.sources)
    is_another_stretch = all(abs(source.at - repeat.said_at) >= STRETCH for source in old.sources)
    new_rooms = [room for room in repeat.rooms if room not in old.rooms]
    event = old.calendar_event
    is_told_directly = repeat.calendar_event and not repeat.calendar_event.is_overheard
    return changed(
        old,
        calendar_event=event.replace(is_overheard=False) if event and is_told_directly else event,
        sources=sources,
        confirmations=old.confirmations + is_another_stretch,
        rooms=(*old.rooms, *new_rooms),
        shared_with=tuple(dict.fromkeys(old.shared_with + repeat.shared_with)),
        claimed_in=(*old.claimed_in, *(room for room in repeat.claimed_in if room in new_rooms)),
        wordings=old.wordings | {room: claim_of(repeat) for room in new_rooms if repeat.text != old.text},
        overrides=tuple(each for each in old.overrides if each.version != old.version or each.room not in repeat.rooms),
        origin=max(old.origin, repeat.origin, key=_STRENGTH.__getitem__),
        confidence=max(old.confidence, repeat.confidence),
        valid_from=min(old.valid_from, repeat.valid_from),
        status="current" if old.status == "archived" else old.status,
        doubted_by=None,
    )


def answered(question: ConflictQuestion, choice: ConflictChoice, now: datetime) -> Plan:
    """Returns the plan for a person's answer. The facts that hold stay disputed, since other questions may be open."""
    old, new, person = question.old, question.new, question.person
    if not old.rooms and old.person != new.person and choice != "old":
        return _private_fact_settled(old, new, choice)
    if choice == "both":
        new = beside(new, old)
        return Plan([new], [Change(kind="added", person=person, new=changed(new, status="current"))])
    if choice == "old":
        dropped = withdrawn(new)
        return Plan([dropped], [Change(kind="confirmed", person=person, new=changed(old, status="current"))])
    closed = _closed(old, new, question.relation)
    if question.relation == "retracts":
        dropped_too = [] if new.is_own_word_against(person) else [withdrawn(new)]
        return Plan([closed, *dropped_too], [Change(kind="retracted", person=person, old=closed)])
    successor = changed(_as_next_version(old, new), learned_at=now) if new.id == new.version else new
    change = Change(kind="replaced", person=person, old=closed, new=changed(successor, status="current"))
    return Plan([closed, successor], [change])


def beside(fact: Fact, other: Fact) -> Fact:
    """Returns the fact once a person has said that the other is true as well."""
    contradicts = tuple(version for version in fact.contradicts if version != other.version)
    return changed(fact, beside=(*fact.beside, other.version), contradicts=contradicts)


def contradicting(fact: Fact, others: Sequence[Fact]) -> Fact:
    return changed(fact, contradicts=tuple(dict.fromkeys([*fact.contradicts, *(other.version for other in others)])))


def _private_fact_settled(own: Fact, in_room: Fact, choice: ConflictChoice) -> Plan:
    """Someone else's fact has contradicted a private one. Its room must notice nothing of the answer."""
    if choice == "both":
        kept = beside(own, in_room)
        return Plan([kept], [Change(kind="confirmed", person=own.person, new=changed(kept, status="current"))])
    closed = _closed(own, in_room, "replaces")
    return Plan([closed], [Change(kind="retracted", person=own.person, old=closed)])


def withdrawn(fact: Fact) -> Fact:
    """Marks the fact as retracted: it was never true."""
    return changed(fact, status="retracted", valid_to=fact.valid_from)


def reopened(fact: Fact) -> Fact:
    return changed(fact, status="current", valid_to=None, closed_by=None)


def _resolve_conflicts(new: Fact, conflicts: Judged, *, is_stored: bool) -> Plan:
    """End each conflicting fact, or else ask about it. `is_stored` means that `new` repeats a known version."""
    decisions = [(old, verdict, reason_to_ask(old, new, verdict)) for old, verdict in conflicts if old.live]
    replaced = [old for old, verdict, reason in decisions if verdict.relation == "replaces" and not reason]
    must_ask = any(reason for _, _, reason in decisions)
    if replaced and not is_stored:
        new = _as_next_version(replaced[0], new)
    if must_ask:
        new = contradicting(changed(new, status="disputed"), [old for old, _, reason in decisions if reason])
    plan = Plan()
    for old, verdict, reason in decisions:
        relation: Literal["replaces", "retracts"] = "replaces" if verdict.relation == "replaces" else "retracts"
        updated = _disputed(old, new.person) if reason else _closed(old, new, relation)
        plan.writes.append(updated)
        if reason:
            plan.changes.append(ask(updated, new, relation, reason, new.person))
        elif relation == "replaces":
            plan.changes.append(Change(kind="replaced", person=new.person, old=updated, new=new))
        else:
            plan.changes.append(Change(kind="retracted", person=new.person, old=updated))
    if replaced or must_ask or is_stored:
        plan.writes.append(new)
    return plan


def _are_unsettled(one: Fact, other: Fact) -> bool:
    return one.version in other.contradicts or other.version in one.contradicts


def _disputed(fact: Fact, by: str) -> Fact:
    """What someone says of themselves stands until they say otherwise."""
    return fact if fact.is_own_word_against(by) else changed(fact, status="disputed")


def _reschedules(old: Fact, new: Fact) -> bool:
    """Statements that give a coming event different times are not the same, whatever a judge makes of the words."""
    if not (old.event_at and new.event_at) or old.occasion or old.event_at < new.said_at:
        return False
    if old.all_day == new.all_day:
        return old.event_at != new.event_at
    midnight, moment = (old.event_at, new.event_at) if old.all_day else (new.event_at, old.event_at)
    return not midnight <= moment < midnight + timedelta(days=1)


def is_the_end_of(old: Fact, past: Fact, verdict: Verdict) -> bool:
    """An earlier home does not replace today's, so a replacement counts only if it is about the same one."""
    is_about_the_same = bool(past.value and plain(past.value) == plain(old.value)) or bool(
        {plain(entity.name) for entity in past.entities} & {plain(entity.name) for entity in old.entities}
    )
    return verdict.relation == "retracts" or is_about_the_same


def _reconcile_past_fact(new: Fact, conflicts: Judged) -> Plan:
    """Handle a fact that is already over, such as "I worked at Acme until March". It ends only what it is about."""
    ends = [
        (old, verdict)
        for old, verdict in conflicts
        if old.live and old.said_at <= new.said_at and is_the_end_of(old, new, verdict)
    ]
    if not ends:
        return Plan([new], [Change(kind="added", person=new.person, new=new)])
    if any(reason_to_ask(old, new, verdict) for old, verdict in ends):
        # Both sides of a question must hold until it is answered.
        retractions = [(old, verdict.model_copy(update={"relation": "retracts"})) for old, verdict in ends]
        return _resolve_conflicts(
            changed(new, status="current", valid_to=None, expires_at=None), retractions, is_stored=False
        )
    ended = [_closed(old, new, "replaces") for old, _ in ends]
    successor = _as_next_version(ended[0], new)
    return Plan(
        [*ended, successor], [Change(kind="replaced", person=new.person, old=old, new=successor) for old in ended]
    )


def _reconcile_late_fact(late: Fact, newer: Fact, verdict: Verdict) -> Plan:
    """A statement that is learned after a newer fact never replaces that fact. It is stored as history."""
    if newer.live and (not verdict.sure or late.is_own_word_against(newer.person)):
        late, newer = _disputed(late, newer.person), contradicting(_disputed(newer, late.person), [late])
        return Plan([late, newer], [ask(late, newer, "replaces", "unsure", late.person)])
    ended = newer.valid_from if newer.valid_from > late.valid_from else max(newer.said_at, late.said_at)
    late = changed(late, id=newer.id, status="replaced", valid_to=ended)
    return Plan([late], [Change(kind="backdated", person=late.person, old=late, new=newer)])


def ask(old: Fact, new: Fact, relation: Literal["replaces", "retracts"], reason: Reason, person: str) -> Change:
    """`person` is told of the question. If it is about what someone said of themselves, only they can settle it."""
    asked = next((fact.person for fact in (old, new) if fact.is_personal and old.rooms and new.rooms), person)
    question = ConflictQuestion(
        id=new_id(), person=asked, old=old, new=new, relation=relation, reason=reason, room=None
    )
    return Change(kind="questioned", person=person, old=old, new=new, question=question)


def _time_of_change(old: Fact, new: Fact) -> datetime:
    return new.valid_from if new.valid_from > old.valid_from else max(new.said_at, old.valid_from)


def _closed(old: Fact, new: Fact, relation: Literal["replaces", "retracts"]) -> Fact:
    ended = _time_of_change(old, new)
    if relation == "replaces":
        return changed(old, status="replaced", valid_to=ended)
    return changed(old, status="retracted", valid_to=ended, closed_by=new.sources[-1] if new.sources else None)


def _as_next_version(old: Fact, new: Fact) -> Fact:
    start = _time_of_change(old, new)
    communal = new.communal or (old.communal and bool(new.rooms))
    end = new.valid_to and max(new.valid_to, start)
    overrides = tuple(dict.fromkeys(old.overrides + new.overrides))
    successor = with_pins_of(continuing(old, new), old)
    return changed(successor, id=old.id, valid_from=start, valid_to=end, communal=communal, overrides=overrides)


def _merged(old: Fact, new: Fact) -> Fact | None:
    """Returns one version that states both facts, or None if that would show either to someone who has not heard it."""
    same_audience = old.person == new.person and set(old.rooms) == set(new.rooms) and not old.wordings
    if old.link or not (same_audience and old.status == new.status == "current" and old.origin == new.origin):
        return None
    separator = "；" if has_chinese(old.text) else "; "
    text = new.text if _repeats(new.text, old.text) else without_full_stop(old.text) + separator + new.text
    if len(text) > _MAX_MERGED_CHARACTERS:
        return None
    successor = _as_next_version(old, new)
    return changed(
        successor,
        text=text,
        calendar_event=successor.calendar_event or old.calendar_event,
        kind=old.kind if old.kind in ("safety", "identity") else new.kind,
        entities=tuple(dict.fromkeys(old.entities + new.entities)),
        details=old.details | new.details,
        event_at=new.event_at or old.event_at,
        all_day=new.all_day if new.event_at else old.all_day,
        expires_at=new.expires_at or old.expires_at,
        sources=_all_sources(old.sources, new.sources),
        confirmations=confirmed(old, new).confirmations,
    )


def _repeats(new: str, old: str) -> bool:
    """Returns whether the new text has every word of the old one, in the same order."""
    new_words = iter(words(new))
    return all(word in new_words for word in words(old))


def _all_sources(first: Sequence[Source], second: Sequence[Source]) -> tuple[Source, ...]:
    """Every source is kept, because erasing the fact must find every message that stated it."""
    return tuple(sorted({source.entry: source for source in (*first, *second)}.values(), key=lambda source: source.at))
