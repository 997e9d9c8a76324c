"""Words denials, requests and the journal's entries."""

from bot.core.context import UserContext
from bot.core.payloads import Dismiss, StoredPayload
from bot.core.ports import SharedThing
from bot.core.replies import Choice, Question, Reply
from bot.core.services.reaching.formatting import why_unreachable
from bot.core.services.shared.followers import OwnerAsked
from bot.core.services.shared.models import ChangeAction, Denial, JournalEntry, PassOnChange
from bot.infra.i18n import Markup, paragraphs, shortened

_TITLE_CHARACTERS = 120


def thing_name(user: UserContext, thing: SharedThing) -> Markup:
    kind = user.t(f"things.{thing.kind}")
    return user.t("shared.named", kind=kind, title=shortened(thing.title, _TITLE_CHARACTERS)) if thing.title else kind


def why_denied(user: UserContext, denial: Denial) -> Markup:
    names = ", ".join(person.name for person in denial.asked)
    return user.t(f"shared.{denial.reason}", thing=thing_name(user, denial.thing), room=denial.room.title, names=names)


def denied(user: UserContext, denial: Denial) -> Reply:
    """Says why nothing has changed. In a narrower room than the thing's, it offers to pass the change on."""
    text, proposal = why_denied(user, denial), denial.proposal
    if denial.reason != "elsewhere" or proposal is None:
        return Reply(text, denial.thing.sources, version_of=proposal.id if proposal and denial.asked else None)
    wanted = wanted_change(user, proposal.action, denial.thing, proposal.words)
    button = PassOnChange(room=denial.room.id, words=proposal.words, payload=StoredPayload.of(proposal.payload))
    instead = [Choice(user.t("shared.keep_here"), proposal.only_here)] if proposal.only_here else []
    return Question(
        paragraphs(text, user.t("shared.offer_to_pass_on", room=denial.room.title, change=wanted)),
        denial.thing.sources,
        choices=[Choice(user.t("shared.pass_on"), button), *instead, Choice(user.t("turn.cancel"), Dismiss())],
        version_of=proposal.id,
    )


def wanted_change(user: UserContext, action: ChangeAction, thing: SharedThing, words: str) -> Markup:
    """The words are never shortened, since whoever approves the change has to see all of it."""
    change = user.t(f"shared.to_{action}", thing=thing_name(user, thing))
    return user.t("shared.with_words", change=change, words=words) if words else change


def entry_thing(user: UserContext, entry: JournalEntry) -> Markup:
    if entry.thing:
        return thing_name(user, entry.thing)
    return user.t("shared.erased_thing", kind=user.t(f"things.{entry.kind}"))


def entry_line(user: UserContext, entry: JournalEntry, name: str) -> Markup:
    """`name` is that of the person who made the change."""
    line = user.t(f"shared.did_{entry.action}", name=name, thing=entry_thing(user, entry))
    return user.t("shared.with_words", change=line, words=shortened(entry.now, 300)) if entry.now else line


def owner_asked(user: UserContext, asked: OwnerAsked) -> Reply:
    return Reply(
        why_unreachable(user, asked.refusal) if asked.refusal else user.t("following.put_to_owner", name=asked.name)
    )
