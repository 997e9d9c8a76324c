"""Words saved documents, the library and the changes between two versions."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import PurePath

from adapters.events import Upload
from bot.core import Choice, Question, Reply, UserContext
from bot.core.formatting import difference_line, listing
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.documents.models import Comparison, DiffDocument, RemoveDocument, ReplaceDocument, SeparateDocument
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory.documents import Saved
from memory.documents.splitting import citation

_LISTED_DOCUMENTS = 40
_LISTED_CHANGES = 12


def filed(user: UserContext, saved: Saved) -> Markup:
    return user.t("documents.saved", title=saved.title, topic=_topic_name(user, saved.outline.topic))


def moved(user: UserContext, outcome: Saved | Denial) -> Reply:
    return denied(user, outcome) if isinstance(outcome, Denial) else Reply(filed(user, outcome))


def filed_with_summary(user: UserContext, saved: Saved) -> Markup:
    return paragraphs(filed(user, saved), shortened(saved.outline.summary, 300))


def library(
    user: UserContext, documents: Sequence[Saved], room_titles: Mapping[str, str], senders: Mapping[str, str]
) -> Markup:
    """Lists documents by topic. In a large library, each topic shows its share of the titles."""
    if not documents:
        return paragraphs(user.t("documents.none"), user.t("documents.how"))
    ordered = sorted(documents, key=lambda saved: (saved.outline.topic, saved.title))
    branches, unlisted = list[Markup](), len(documents)
    for topic, group in groupby(ordered, lambda saved: saved.outline.topic):
        titles = [_title(user, saved, room_titles, senders) for saved in group]
        heading = user.t("documents.branch", topic=_topic_name(user, topic), count=len(titles))
        listed = titles[: max(1, _LISTED_DOCUMENTS * len(titles) // len(documents))]
        if len(branches) < _LISTED_DOCUMENTS:
            branches.append(paragraphs(heading, bullets(listed)))
            unlisted -= len(listed)
    more = user.t("documents.unlisted", count=unlisted) if unlisted else None
    return paragraphs(*branches, more, user.t("documents.browse"))


def overview(
    user: UserContext, saved: Saved, room_titles: Mapping[str, str], senders: Mapping[str, str], *, may_erase: bool
) -> Question:
    """Gives a document's outline, and the button that erases it to someone who may."""
    points = [f"{point.text} ({citation(saved.title, point.place)})" for point in saved.outline.points]
    heading = user.t("documents.about", title=_title(user, saved, room_titles, senders), day=user.day(saved.changed_at))
    erase = Choice(user.t("documents.remove"), RemoveDocument(id=saved.id))
    older = user.t("documents.older", version=saved.version, title=saved.title) if saved.version > 1 else None
    text = paragraphs(heading, saved.origin, saved.outline.summary, bullets(points), older)
    return Question(text, choices=[erase] if may_erase else [])


def version_as_file(user: UserContext, saved: Saved, text: str) -> Reply:
    upload = Upload(name=f"{PurePath(saved.title).stem} v{saved.version}.txt", content=text.encode(errors="replace"))
    heading = user.t("documents.version_of", title=saved.title, version=saved.version, day=user.day(saved.saved_at))
    return Reply(heading, [saved.id], upload=upload)


def is_it_a_version(user: UserContext, old: Saved, new: Saved) -> Question:
    text = user.t("documents.is_it_a_version", title=new.title, old=old.title, day=user.day(old.changed_at))
    choices = [
        Choice(user.t("documents.a_version"), ReplaceDocument(old=old.id, new=new.id)),
        Choice(user.t("documents.separate"), SeparateDocument(id=new.id)),
    ]
    return Question(text, [old.id, new.id], choices=choices, yes_or_no=True, subject=new.title)


def new_version(user: UserContext, comparison: Comparison) -> Question:
    old, new, report = comparison.old, comparison.new, changes(user, comparison)
    heading = user.t("documents.new_version", title=new.title, version=new.version, old=old.title)
    separate = Choice(user.t("documents.separate"), SeparateDocument(id=new.id))
    return Question(paragraphs(heading, report.text), report.derived_from, choices=[separate, *report.choices])


def only_one_version(user: UserContext, saved: Saved) -> Reply:
    return Reply(user.t("documents.one_version", title=saved.title), [saved.id])


def changes(user: UserContext, comparison: Comparison, start: int = 0) -> Question:
    """Lists as many changes from `start` on as a message holds, with a button for the rest."""
    start = start if start < len(comparison.changes) else 0
    lines = listing(user, [difference_line(user, change) for change in comparison.changes[start:]], _LISTED_CHANGES)
    rest = DiffDocument(id=comparison.new.id, start=start + _LISTED_CHANGES)
    return Question(
        lines if start else paragraphs(_summary_of_changes(user, comparison), lines),
        [comparison.old.id, comparison.new.id],
        choices=[Choice(user.t("documents.more_changes"), rest)] if rest.start < len(comparison.changes) else [],
    )


def _summary_of_changes(user: UserContext, comparison: Comparison) -> Markup:
    old, new, found = comparison.old, comparison.new, comparison.changes
    versions = {"title": new.title, "old": old.version, "new": new.version, "day": user.day(new.changed_at)}
    if not found:
        return user.t("documents.no_changes" if comparison.is_identical else "documents.only_layout", **versions)
    shifted = sum(change.follows is not None for change in found)
    added, removed = sum(not change.old for change in found), sum(not change.new for change in found)
    counts = user.t("documents.counts", reworded=len(found) - shifted - added - removed, added=added, removed=removed)
    if shifted:
        counts = user.t("documents.counts_and_moved", counts=counts, moved=shifted)
    return paragraphs(user.t("documents.changes", **versions), bullets(comparison.meaning), counts)


def _title(user: UserContext, saved: Saved, room_titles: Mapping[str, str], senders: Mapping[str, str]) -> Markup:
    room = room_titles.get(saved.room or "")
    title = user.t(
        "memory.noted" if saved.id in senders else "memory.plain", text=saved.title, notes=senders.get(saved.id)
    )
    return user.t("documents.of_room" if room else "memory.plain", text=title, room=room)


def _topic_name(user: UserContext, topic: Sequence[str]) -> str:
    return " › ".join(topic) or user.t("documents.unfiled")
