"""Words watches, and the news that a watched document has changed."""

from collections.abc import Sequence

from bot.core import Choice, Question, Reply, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import difference_line, listing
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.watches.models import KeepFact, StopWatch, UpdateFact, Watch, WatchRefused
from bot.infra.i18n import Markup, bullets, paragraphs
from memory import Fact
from memory.documents import Saved
from memory.documents.differences import Difference

LISTED = 6


def watch_list(user: UserContext, watches: Sequence[Watch]) -> Markup:
    return paragraphs(bullets([watch.label for watch in watches]) or user.t("watches.none"), user.t("watches.how"))


def started(user: UserContext, watch: Watch) -> Markup:
    return user.t(f"watches.started_{watch.kind}", title=watch.title)


def refused(user: UserContext, refusal: WatchRefused) -> Markup:
    return user.t(f"watches.{refusal.reason}", limit=refusal.limit)


def stopped(user: UserContext, watch: Watch | Denial | None) -> Reply:
    if isinstance(watch, Denial):
        return denied(user, watch)
    return Reply(
        user.t("watches.stopped", title=watch.title) if watch else user.t("watches.no_such"), undoable=bool(watch)
    )


def which_to_stop(user: UserContext, watches: Sequence[Watch]) -> Question:
    return which_one(user, [Option(one.label, StopWatch(id=one.id), one.derived_from) for one in watches])


def folder_indexed(user: UserContext, watch: Watch, count: int, refusals: Sequence[Markup]) -> Markup:
    return paragraphs(user.t("watches.indexed", count=count, title=watch.title), listing(user, refusals, 10))


def changes(user: UserContext, saved: Saved, found: Sequence[Difference], *, can_diff: bool) -> Markup:
    lines, unlisted = [difference_line(user, change) for change in found[:LISTED]], len(found[LISTED:])
    more = user.t("watches.more_changes" if can_diff else "turn.more", count=unlisted, title=saved.title)
    return paragraphs(user.t("watches.changed", title=saved.title), bullets(lines), more if unlisted else None)


def affected(user: UserContext, facts: Sequence[Fact], reminders: Sequence[str]) -> Markup | None:
    """Lists the newest facts and the soonest reminders that a change may affect."""
    lines = [*(fact.text for fact in facts[-LISTED:]), *(f"⏰ {text}" for text in reminders[:LISTED])]
    unlisted = len(facts) + len(reminders) - len(lines)
    more = user.t("turn.more", count=unlisted) if unlisted else None
    return paragraphs(user.t("watches.touches"), bullets(lines), more) if lines else None


def proposal(user: UserContext, fact: Fact, corrected: str, saved: Saved) -> Question:
    choices = [
        Choice(user.t("watches.update"), UpdateFact(fact=fact.id, text=corrected)),
        Choice(user.t("watches.leave"), KeepFact(fact=fact.id)),
    ]
    text = user.t("watches.proposal", old=fact.text, new=corrected)
    return Question(text, [fact.id, saved.id], choices=choices, searchable=True)
