"""Words facts, their evidence and changes to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from bot.core import Choice, Dismiss, Payload, Question, Reply, Room, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import fact_line, item_line, listing, quote_line, version_line, with_origin
from bot.core.services.facts import change_reply, words_of
from bot.features.memory.evidence import AnswerSources, FactEvidence
from bot.features.memory.models import DisputeClaim, ShareFact, UnshareFact
from bot.infra.i18n import Markup, bullets, echoed, paragraphs, shortened
from memory import Change, Fact
from memory.text.normalization import without_full_stop

LISTED_FACTS = 80
_LISTED_CHANGES = _LISTED_CLAIMS = 30
_LISTED_MESSAGES = 10
_CLAIM_BUTTONS = 5
_ROOM_BUTTONS = 4


def known_facts(user: UserContext, facts: Sequence[Fact]) -> Reply:
    lines = listing(user, [fact_line(user, fact) for fact in facts], LISTED_FACTS)
    return Reply(paragraphs(user.t("memory.known"), lines), [fact.id for fact in facts[:LISTED_FACTS]])


def known_in_rooms(user: UserContext, facts: Sequence[Fact], titles: Mapping[str, str]) -> Reply:
    def line(fact: Fact) -> Markup:
        text = fact_line(user, fact.model_copy(update={"rooms": ()}))
        named = text if fact.claimed_in else user.t("memory.claim", text=text, name=fact.speaker)
        return with_origin(user, named, titles.get(fact.rooms[0]), None)

    lines = listing(user, [line(fact) for fact in facts], LISTED_FACTS)
    ids = [fact.id for fact in facts[:LISTED_FACTS]]
    return Reply(paragraphs(user.t("memory.rooms_know"), lines), ids, untrusted=True)


def replaced_in_room(user: UserContext, change: Change) -> Reply:
    facts = [fact for fact in (change.old, change.new) if fact]
    old, new = (without_full_stop(words_of(user, fact)) for fact in (facts[0], facts[-1]))
    is_only_taken_out = change.is_override and not (change.new or facts[0].is_common)
    key = "memory.replaced_in_room" if change.new else "memory.retracted_in_room"
    return Reply(
        user.t(key, name=user.person.name, old=old, new=new),
        [fact.id for fact in facts],
        searchable=True,
        undoable=not is_only_taken_out,
    )


def known_already(user: UserContext, text: str) -> Markup:
    return user.t("memory.confirmed", new=echoed(text))


def remembered(user: UserContext, text: str, changes: Sequence[Change]) -> list[Reply]:
    return [change_reply(user, change) for change in changes] or [Reply(known_already(user, text))]


def which_fact(
    user: UserContext, facts: Sequence[Fact], payload: Callable[[Fact], Payload], heading: Markup | None = None
) -> Question:
    return which_one(user, [Option(fact_line(user, fact), payload(fact), [fact.id]) for fact in facts], heading)


def pinned(user: UserContext, fact: Fact) -> Reply:
    return Reply(user.t("memory.pinned" if fact.pinned else "memory.unpinned", text=fact.text), [fact.id])


def changes(user: UserContext, oldest_first: Sequence[Change]) -> Reply:
    versions = [[fact for fact in (change.new, change.old) if fact] for change in reversed(oldest_first)]
    lines = list(dict.fromkeys(version_line(user, fact) for pair in versions for fact in pair))
    ids = [fact.id for pair in versions[:_LISTED_CHANGES] for fact in pair]
    return Reply(listing(user, lines, _LISTED_CHANGES) or user.t("memory.no_changes"), ids)


def confirm_sharing(user: UserContext, fact: Fact, rooms: Sequence[Room]) -> Reply:
    """Words find a fact only roughly, so the person sees which one it is before any room does."""
    if not rooms:
        return Reply(user.t("memory.no_rooms"))
    choices = [
        Choice(
            user.t("memory.share_with", room=shortened(room.title, 30)),
            ShareFact(fact=fact.id, version=fact.version, room=room.id),
        )
        for room in rooms[:_ROOM_BUTTONS]
    ]
    others = user.t("memory.other_rooms", count=len(rooms) - len(choices)) if rooms[_ROOM_BUTTONS:] else None
    return Question(
        paragraphs(user.t("memory.confirm_share", text=fact.text), others),
        [fact.id],
        choices=[*choices, Choice(user.t("turn.cancel"), Dismiss())],
        searchable=True,
        yes_or_no=len(choices) == 1,
        subject=fact.id,
    )


def shared(user: UserContext, fact: Fact) -> Reply:
    return Reply(user.t("memory.shared", text=without_full_stop(fact.text)), [fact.id])


def confirm_unsharing(user: UserContext, facts: Sequence[Fact], room: str | None) -> Question:
    return which_fact(user, facts, lambda fact: UnshareFact(fact=fact.id, room=room), user.t("memory.confirm_unshare"))


def unshared(user: UserContext, fact: Fact) -> Reply:
    return Reply(user.t("memory.unshared", text=fact.text), [fact.id])


def claims(user: UserContext, facts: Sequence[Fact]) -> Reply:
    if not facts:
        return Reply(user.t("memory.no_claims"))
    plain_facts = [fact.model_copy(update={"rooms": (), "origin": "stated"}) for fact in facts]
    lines = [user.t("memory.claim", text=fact_line(user, fact), name=fact.speaker) for fact in plain_facts]
    listed = listing(user, lines, _LISTED_CLAIMS, numbered=True)
    choices = [
        Choice(user.t("memory.dispute", number=number), DisputeClaim(fact=fact.id))
        for number, fact in enumerate(facts[:_CLAIM_BUTTONS], 1)
    ]
    text = paragraphs(user.t("memory.others_said"), listed, user.t("memory.dispute_how"))
    return Question(text, [fact.id for fact in facts[:_LISTED_CLAIMS]], choices=choices, shared=True)


def disputed(user: UserContext, fact: Fact, *, is_marked: bool) -> Reply:
    return Reply(
        user.t("memory.disputed" if is_marked else "memory.disputed_only_told", text=fact.text, name=fact.speaker),
        [fact.id],
    )


def why(user: UserContext, evidence: FactEvidence) -> Reply:
    fact = evidence.fact
    key = "once_believed" if not fact.live else "only_claimed" if fact.claimed_in else "believed"
    heading = user.t(f"memory.{key}", text=fact.text, name=fact.speaker)
    return _with_messages(user, heading, replace(evidence, messages=evidence.reasons))


def history(user: UserContext, evidence: FactEvidence) -> Reply:
    def line(version: Fact) -> Markup:
        titles = [evidence.origins.titles[room] for room in version.rooms if room in evidence.origins.titles]
        return with_origin(user, version_line(user, version), ", ".join(titles), None)

    versions = _latest(user, [line(version) for version in evidence.versions], LISTED_FACTS)
    return _with_messages(user, paragraphs(versions, user.t("memory.said")), evidence)


def answer_sources(user: UserContext, sources: AnswerSources | None) -> Reply:
    if sources is None:
        return Reply(user.t("memory.no_answer_yet"))
    first_fact = why(user, sources.first_fact) if sources.first_fact else Reply("")
    text = paragraphs(
        user.t("memory.drew_on") if sources.items else None,
        bullets([item_line(user, item, sources.origins) for item in sources.items]),
        user.t("memory.used_tools", tools=sources.tools) if sources.tools else None,
        Markup(first_fact.text),
    )
    ids = [*(item.id for item in sources.items), *first_fact.derived_from]
    return Reply(text or user.t("memory.drew_on_nothing"), ids, untrusted=True)


def _with_messages(user: UserContext, heading: Markup, evidence: FactEvidence) -> Reply:
    lines = _latest(user, [quote_line(user, entry, evidence.origins) for entry in evidence.messages], _LISTED_MESSAGES)
    facts = dict.fromkeys(fact.id for fact in (evidence.fact, *evidence.versions))
    ids = [*facts, *(entry.id for entry in evidence.messages[-_LISTED_MESSAGES:])]
    return Reply(paragraphs(heading, lines or _without_messages(user, evidence.fact)), ids)


def _without_messages(user: UserContext, fact: Fact) -> Markup:
    if fact.shared_at and not fact.sources:
        return user.t("memory.passed_on_by", name=fact.speaker, day=user.day(min(fact.shared_at.values())))
    return user.t("memory.no_evidence")


def _latest(user: UserContext, lines: list[Markup], limit: int) -> Markup:
    earlier = user.t("memory.earlier_ones", count=len(lines) - limit) if len(lines) > limit else None
    return paragraphs(earlier, bullets(lines[-limit:]))
