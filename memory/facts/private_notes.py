"""Compares a room's new safety fact with what its other members have told Kith in private.

Otherwise a member's private chat would go on showing an old dose beside the new one. The room notices nothing.
"""

from memory.entities.known import KnownEntities
from memory.entities.spelling import first_name_key, name_key
from memory.facts import policy
from memory.facts.policy import Judged, Plan
from memory.facts.repository import FactRepository
from memory.facts.views import changed
from memory.scope import Scope, person_space, within
from memory.types import Fact


async def private_safety_facts(repository: FactRepository, new: Fact, known: KnownEntities) -> list[Fact]:
    """Returns the other members' private safety facts that a new one may contradict."""
    if new.kind != "safety" or not new.rooms or new.claimed_in:
        return []
    others = [person for person in await repository.rules.trusted_members(new.rooms[0]) if person != new.person]
    where = {**within(*map(person_space, others)), "kind": "safety", "status": "current", "rooms": []}
    subjects = known.possible_subjects(new)
    names = {name_key(name) for entity in subjects for name in entity.names} | {name_key(new.subject)}

    def may_be_its_subject(fact: Fact) -> bool:
        return not (fact.is_personal and fact.attribute) or bool(
            names & {name_key(fact.speaker), first_name_key(fact.speaker)}
        )

    found = [fact for fact in await repository.read(where) if fact.live and may_be_its_subject(fact)]
    scopes = {owner: await repository.rules.readable(Scope(owner)) for owner in {fact.person for fact in found}}
    return [fact for fact in found if scopes[fact.person].may_show(new.rooms[0], new.said_at)]


def with_owners_asked(plan: Plan, new: Fact, judged: Judged) -> Plan:
    """Returns the plan with each contradicted private fact disputed, and its owner asked about it."""
    stored = next((fact for fact in plan.writes if fact.version == new.version and fact.live), None)
    for old, verdict in judged:
        if stored and verdict.relation in ("replaces", "retracts"):
            disputed = changed(old, status="disputed", contradicts=(*old.contradicts, stored.version))
            plan.writes.append(disputed)
            plan.changes.append(policy.ask(disputed, stored, "replaces", "disagreement", old.person))
    return plan
