"""Plans for a change that some of a fact's rooms must not observe, or that its speaker may not make. All are pure.

The old fact is then left as it is stored. The new one carries an `Override`, so the old one counts as ended only for
those who can read the new one.
"""

from collections.abc import Mapping, Sequence

from memory.facts import policy
from memory.facts.policy import Judged, Plan
from memory.facts.reader import Verdict
from memory.facts.rooms import Limits
from memory.facts.views import changed, ended_by, with_event
from memory.types import Change, ConflictChoice, ConflictQuestion, Fact, Override, Replacement

_CONFLICTS = ("replaces", "retracts")


def reconcile(new: Fact, judged: Judged, limits: Mapping[str, Limits], room: str | None) -> Plan:
    """Does what `policy.reconcile` does for a statement made in `room`, within the limits on each known version."""
    free, elsewhere, protected, later, offered, unheard = (list[tuple[Fact, Verdict]]() for _ in range(6))
    for old, verdict in policy.with_reschedulings(new, judged):
        limit, conflicts = limits[old.version], verdict.relation in _CONFLICTS
        is_late = old.said_at > new.said_at or not old.live
        if old.is_own_word_against(new.person) and room not in old.rooms:  # Its speaker may not hear this statement.
            unheard += [(old, verdict)] if conflicts and old.live and new.live else []
        elif limit.offer_to:
            offered += [(old, verdict)] if conflicts and not is_late and new.live else []
        elif limit.is_protected and verdict.relation != "same":
            protected += [(old, verdict)] if conflicts and not is_late else []
        elif conflicts and is_late and limit.is_unseen:
            later += [(old, verdict)] if old.live else []
        elif conflicts and limit.unaware and is_late:
            free.append((old, verdict.model_copy(update={"sure": True})))  # A question would mark the fact as disputed.
        elif conflicts and limit.unaware:
            elsewhere += [(old, verdict)] if new.live or policy.is_the_end_of(old, new, verdict) else []
        else:
            free.append((old, verdict))
    plan = policy.reconcile(new, free)
    if any(change.kind == "backdated" for change in plan.changes):
        return plan
    repeated = {old.version for old, verdict in free if verdict.relation == "same" and old.person == new.person}
    stored = next((fact for fact in plan.writes if fact.version in {new.version, *repeated}), None)
    has_unseen = any(limits[old.version].is_unseen for old, verdict in free if verdict.relation in _CONFLICTS)
    if not (elsewhere or protected or later or offered or unheard or has_unseen):
        return plan
    if stored is None:  # A retraction is otherwise not stored.
        stored = new
        plan.changes.append(Change(kind="added", person=new.person, new=new))
    if has_unseen and stored.status == "disputed":
        stored = changed(stored, status="current")
    # Beside a fact that it may not replace, a statement is only a claim, even in a trusted room.
    refusing = [room for old, _ in protected for room in limits[old.version].refusing if room in new.rooms]
    stored = changed(stored, claimed_in=tuple(dict.fromkeys([*stored.claimed_in, *refusing])))
    stored = policy.contradicting(stored, [old for old, _ in (*offered, *unheard)])
    news = []
    for old, verdict in elsewhere:
        if (
            any((each.version, each.room) == (old.version, room) for each in stored.overrides)
            and stored.version in repeated
        ):
            continue
        if not (reason := policy.reason_to_ask(old, stored, verdict)):
            stored, change = overriding(old, stored, room, limits[old.version], retracts=verdict.relation == "retracts")
            news.append(change)
        elif stored.live:
            stored = policy.contradicting(stored, [old])
            news.append(
                policy.ask(
                    old, stored, "retracts" if verdict.relation == "retracts" else "replaces", reason, new.person
                )
            )
    requests = tuple(
        replacement
        for old, verdict in protected
        for replacement in replacements(old, stored, room, limits[old.version].refusing, verdict.relation == "retracts")
    )
    offers = tuple(
        replacement
        for old, verdict in offered
        for replacement in replacements(old, stored, room, limits[old.version].offer_to, verdict.relation == "retracts")
    )
    if any(offer.retracts for offer in offers):  # A cancellation is no event.
        stored = with_event(stored, None)
    changes = [change for change in plan.changes if not (news and change.kind in ("added", "confirmed"))] + news
    changes[-1] = changes[-1].model_copy(update={"requests": requests, "offers": changes[-1].offers + offers})
    writes = [fact for fact in plan.writes if fact.version != stored.version]
    writes += [with_override(newer, stored, newer.rooms or (None,), retracts=False) for newer, _ in later]
    return Plan([*writes, stored], changes)


def doubted(plan: Plan, new: Fact, judged: Judged, limits: Mapping[str, Limits]) -> list[Fact]:
    """Returns the facts that a change makes doubtful, marked so.

    The mark shows everywhere, so it needs every right, and what is said in private marks no room's fact.
    """
    if not any(change.kind in ("added", "refined", "replaced", "retracted") for change in plan.changes):
        return []
    return [
        changed(old, doubted_by=new.version)
        for old, verdict in judged
        if verdict.relation == "doubts" and old.live and old.said_at < new.said_at and not old.doubted_by
        if new.rooms or not old.rooms
        if not (limits[old.version].unaware or limits[old.version].is_protected or old.is_own_word_against(new.person))
    ]


def answered(question: ConflictQuestion, choice: ConflictChoice, limits: Limits) -> Plan:
    """Returns the plan for an answer that rejects a fact which has unaware rooms."""
    holds, rejected = (question.new, question.old) if choice == "new" else (question.old, question.new)
    retracts = choice == "new" and question.relation == "retracts"
    return overridden(rejected, holds, holds.sources[-1].room if holds.sources else None, limits, retracts=retracts)


def overridden(old: Fact, new: Fact, room: str | None, limits: Limits, *, retracts: bool = False) -> Plan:
    stored, change = overriding(old, new, room, limits, retracts=retracts)
    return Plan([stored], [change])


def overriding(old: Fact, new: Fact, room: str | None, limits: Limits, *, retracts: bool) -> tuple[Fact, Change]:
    """Returns `new` as it ends `old` for the readers of `room`, and the change to report."""
    # The time in "the offsite on 20 April is cancelled" is no longer that of an event.
    new = with_override(with_event(new, None) if retracts else new, old, [room], retracts=retracts)
    change = Change(
        kind="retracted" if retracts else "replaced",
        person=new.person,
        old=ended_by(old, new, retracts=retracts),
        new=new,
        offers=replacements(old, new, room, limits.unaware, retracts),
        said_in=room,
        is_override=True,
    )
    return new, change


def with_override(new: Fact, old: Fact, rooms: Sequence[str | None], *, retracts: bool) -> Fact:
    added = [Override(version=old.version, room=room, retracts=retracts) for room in rooms]
    return changed(new, overrides=tuple(dict.fromkeys([*new.overrides, *added])))


def replacements(
    old: Fact, new: Fact, said_in: str | None, rooms: Sequence[str], retracts: bool
) -> tuple[Replacement, ...]:
    return tuple(
        Replacement(room=room, old=old.version, new=new.version, person=new.person, said_in=said_in, retracts=retracts)
        for room in rooms
    )
