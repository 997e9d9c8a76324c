"""Words what was undone, and what was not."""

from collections.abc import Sequence

from bot.core import Question, Reply, UserContext
from bot.core.formatting import listing
from bot.core.services.facts import words_of
from bot.core.services.shared.formatting import entry_line, entry_thing
from bot.core.services.shared.models import IRREVERSIBLE, JournalEntry
from bot.features.undo.models import UndoOutcome, UndoRefused
from bot.infra.i18n import Markup, paragraphs
from memory import Change

_LISTED_CHANGES = 15


def outcome(user: UserContext, result: UndoOutcome, changer: str, *, goes_on: bool) -> list[Reply]:
    """`changer` names whoever made the change. With `goes_on`, a further /undo takes back the step before."""
    lines = [entry_line(user, entry, changer) for entry in reversed(result.undone)]
    statements = [reply for reply in reversed(result.replies) if not isinstance(reply, Question)]
    staying = [_why_it_stays(user, entry, changer) for entry in result.irreversible]
    staying += [user.t("undo.erased")] if result.erased else []
    text = paragraphs(
        _undone(user, lines) if lines else None,
        *(Markup(reply.text) for reply in statements),
        *dict.fromkeys(staying),
        user.t("undo.again") if goes_on and not (lines or statements) else None,
    )
    sources = [
        *_sources([*result.undone, *result.irreversible]),
        *(id for each in statements for id in each.derived_from),
    ]
    return [Reply(text, sources, untrusted=True), *(reply for reply in result.replies if isinstance(reply, Question))]


def refusal(user: UserContext, refused: UndoRefused, *, goes_on: bool) -> Reply:
    text = paragraphs(user.t("undo.refused", reason=refused.reason), user.t("undo.again") if goes_on else None)
    return Reply(text, _sources(refused.entries), untrusted=True)


def fact_undone(user: UserContext, change: Change) -> Reply:
    restored = change.new if change.new and change.new.status != "disputed" else None
    text = paragraphs(
        user.t("undo.taken_back", text=words_of(user, change.old)) if change.old else None,
        user.t("undo.holds_again", text=words_of(user, restored)) if restored else None,
    )
    return Reply(text, [fact.id for fact in (change.old, change.new) if fact])


def _undone(user: UserContext, lines: Sequence[Markup]) -> Markup:
    if len(lines) == 1:
        return user.t("undo.one", change=lines[0])
    return paragraphs(user.t("undo.several"), listing(user, lines, _LISTED_CHANGES))


def _why_it_stays(user: UserContext, entry: JournalEntry, changer: str) -> Markup:
    if entry.action == "erase":
        return user.t("undo.erasure")
    if entry.reverter == IRREVERSIBLE and entry.action == "add":
        return user.t("undo.irreversible", thing=entry_thing(user, entry))
    return user.t("undo.irreversible_change", change=entry_line(user, entry, changer))


def _sources(entries: Sequence[JournalEntry]) -> list[str]:
    """A private entry expires, so a reply that quotes it names its sources as well."""
    return list(dict.fromkeys(id for entry in entries if entry.thing for id in (entry.id, *entry.derived_from)))
