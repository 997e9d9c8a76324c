"""Words facts, search results and documents for a person or a model."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from adapters.common.markdown import plain
from bot.core.context import UserContext
from bot.core.origins import UNKNOWN_ORIGINS, Origins, Said
from bot.core.ports import StoredDocument, UnreadableDocument
from bot.infra.http import FetchFailed
from bot.infra.i18n import Markup, Translator, bullets, escaped, paragraphs, shortened
from bot.infra.models.errors import BudgetSpent, Limit
from bot.infra.typography.runs import STRUCK_MARK
from bot.timeparse import describe_moment
from memory import Fact, Item, best_hits
from memory.documents.differences import Difference
from memory.documents.splitting import cited
from memory.documents.table_excerpts import has_table, table_excerpt
from memory.pages import Revision
from memory.text.matching import Keywords
from memory.text.relevant_part import relevant_part
from memory.types import LIVE, STRETCH, Excerpt

_QUOTED_CHARACTERS = 240
_NOTED_CHARACTERS = 600
_ROOM_CHARACTERS = 40

LISTED_VERSIONS = 15


def listing(user: UserContext, lines: Sequence[Markup], limit: int, *, numbered: bool = False) -> Markup:
    more = user.t("turn.more", count=len(lines) - limit) if len(lines) > limit else None
    return paragraphs(bullets(list(lines[:limit]), numbered=numbered), more)


def dollars(t: Translator, amount: float) -> Markup:
    return t("usage.under_a_cent") if 0 < amount < 0.005 else t("usage.dollars", amount=Markup(f"{amount:,.2f}"))


def budget_refusal(user: UserContext, cause: BudgetSpent) -> Markup:
    way_out = None if cause.limit is Limit.PERSON else user.t(f"agent.budget_{'raise' if user.is_owner else 'ask'}")
    return paragraphs(user.t(f"agent.budget_of_{cause.limit}", until=user.moment(cause.until)), way_out)


def fact_line(user: UserContext, fact: Fact) -> Markup:
    notes = [
        *([user.t(f"memory.status_{fact.status}")] if fact.status != "current" else []),
        *([user.t("memory.doubtful_note")] if fact.doubted_by and fact.live else []),
        *([user.t(f"memory.origin_{fact.origin}")] if fact.origin != "stated" else []),
        *(
            [user.t("memory.claim_note", name=fact.speaker)]
            if fact.claimed_in and fact.person != user.person.id
            else []
        ),
        *([user.t("memory.pinned_note")] if fact.pinned else []),
        *([user.t("memory.shared_note")] if fact.rooms else []),
    ]
    text = shortened(fact.text, 2 * _QUOTED_CHARACTERS)
    return user.t("memory.noted" if notes else "memory.plain", text=text, notes=Markup(", ".join(notes)))


def news_in(new: Fact, old: Fact | None) -> str:
    """Returns a version's words. An edited event's statement has many parts, so only those that changed are given."""
    if not (old and old.is_entered and new.is_entered):
        return new.text
    known = old.text.split("; ")
    news = "; ".join(part for part in new.text.split("; ") if part not in known) or new.text
    return news.removeprefix(f"{old.calendar_event.title}: ") if old.calendar_event else news


def version_line(user: UserContext, fact: Fact) -> Markup:
    status = user.t("memory.by_member" if fact.live and fact.claimed_in else f"memory.status_{fact.status}")
    by = f", {fact.speaker}" if fact.rooms and (fact.is_common or fact.claimed_in) and fact.speaker else ""
    return user.t("memory.version", day=user.day(fact.valid_from) + by, text=fact.text, status=status)


def quote_line(user: UserContext, said: Said, origins: Origins = UNKNOWN_ORIGINS, note: Markup | None = None) -> Markup:
    text = shortened(said.text, _QUOTED_CHARACTERS)
    line = user.t("memory.quote", speaker=said.speaker or "Kith", day=user.day(said.at), text=text)
    notes = [*filter(None, [note]), *([user.t("memory.by_member")] if origins.is_claim(said) else [])]
    line = user.t("memory.noted", text=line, notes=Markup(", ".join(notes))) if notes else line
    return with_origin(user, line, origins.title(said), origins.link(said))


def with_origin(user: UserContext, line: Markup, room: str | None, link: str | None) -> Markup:
    """Adds the name of another room, and the link to a message."""
    line = user.t("memory.from_room", line=line, room=shortened(room, _ROOM_CHARACTERS)) if room else line
    return Markup(f"{line} {escaped(link)}") if link else line


def item_line(user: UserContext, item: Item, origins: Origins = UNKNOWN_ORIGINS) -> Markup:
    if item.kind in ("message", "reply"):
        if item.status not in (*LIVE, "archived"):
            return quote_line(user, item, origins, user.t("memory.outdated"))
        return quote_line(user, item, origins, user.t("memory.partly_outdated") if item.is_doubtful else None)
    text, rows = _citation_and_rows(item) or (shortened(item.text, 2 * _QUOTED_CHARACTERS), "")
    notes = [
        *([item.speaker] if item.speaker and item.person != user.person.id else []),
        *filter(None, [origins.sent_by_member.get(item.id)]),
        *([user.t("memory.by_member")] if origins.is_claim(item) or item.id in origins.sent_by_member else []),
        *([user.t(f"memory.status_{item.status}")] if item.status != "current" else []),
        *([user.t("memory.doubtful_note")] if item.is_doubtful and item.status == "current" else []),
        user.day(item.at),
    ]
    line = user.t("memory.noted", text=text, notes=", ".join(notes))
    line = with_origin(user, line, origins.title(item), origins.link(item))
    return above_rows(line, rows) if rows else line


def above_rows(line: Markup, rows: str) -> Markup:
    """Puts a table's rows under the line that cites them, each on a line of its own."""
    return Markup(line + escaped(f"\n{rows}"))


def needs_its_lines(passage: str) -> bool:
    """Joined into one line, rows would run together, and the next paragraph would take a struck-out text's place."""
    return has_table(passage) or STRUCK_MARK in passage


def _citation_and_rows(item: Item) -> tuple[str, str] | None:
    """Splits a passage whose lines must be neither joined nor cut."""
    if item.kind != "passage" or not needs_its_lines(item.text):
        return None
    source, rows = cited(item.text)
    return f"[{source}]", rows


def search_results(user: UserContext, query: str, items: Sequence[Item], origins: Origins) -> tuple[Markup, list[Item]]:
    """Returns the answer to a search and its items. The answer says if no hit has any of the query's words."""
    shown = [item for item in items if item.relevant] if items and items[0].relevant else best_hits(items)
    heading = None if shares_a_word(query, shown) else user.t("memory.nearest" if items else "memory.unknown")
    lines = [item_line(user, focused(item, query, _QUOTED_CHARACTERS - len("……")), origins) for item in shown]
    return paragraphs(heading, bullets(lines) or None), shown


def focused(item: Item, query: str, size: int = _NOTED_CHARACTERS) -> Item:
    """Returns a long item with only the part that bears on the query. A passage is short, so it loses only rows."""
    if item.kind == "passage":
        text = table_excerpt(item.text, query, size)
    else:
        text = relevant_part(item.text, query, size, item.focus)
    return item.model_copy(update={"text": text})


def shares_a_word(query: str, items: Sequence[Item]) -> bool:
    return Keywords.of(query).any_word_in("\n".join(item.text for item in items))


def item_note(user: UserContext, item: Item, origins: Origins = UNKNOWN_ORIGINS) -> str:
    """Words a recalled item for a model."""
    said_at = item.at.astimezone(user.now.tzinfo)
    day = f"{said_at:%Y-%m-%d %H:%M}" if user.now - said_at < timedelta(days=1) else f"{said_at:%Y-%m-%d}"
    who = origins.speaker(item, item.speaker)
    labels = {"message": f"{who} said", "reply": f"{who or 'Kith'} said", "fact": f"fact, from {who or 'them'}"}
    if sender := origins.sent_by_member.get(item.id):
        labels["passage"] = f"passage, only the claim of [member] {shortened(sender, 40)}, who sent the document"
    status = "" if item.status == "current" else f", {item.status}"
    status = status or (", doubtful since a later change" if item.is_doubtful else "")
    if item.until:  # This is the first moment at which the fact no longer holds.
        status += f", until {(item.until - timedelta(seconds=1)).astimezone(user.now.tzinfo):%Y-%m-%d}"
    if item.event_at and not item.all_day:  # A bare date is in the text, and would shift in another zone.
        status += f", takes place {item.event_at.astimezone(user.now.tzinfo):%a %Y-%m-%d %H:%M}"
    length = 900 if item.kind == "passage" else _NOTED_CHARACTERS + len("……")
    text, rows = _citation_and_rows(item) or (shortened(item.text, length), "")
    label = f"{day}, {labels.get(item.kind, item.kind)}{status}{_place_note(item, origins)}"
    # A table's lines are quoted, so that none can pass itself off as another note.
    return "\n  > ".join([f"- [{label}] {text}{_link_note(item, origins)}", *rows.splitlines()])


def _place_note(item: Item, origins: Origins) -> str:
    return f", in {shortened(title, _ROOM_CHARACTERS)}" if (title := origins.title(item)) else ""


def _link_note(item: Item, origins: Origins) -> str:
    return f" (link: {link})" if (link := origins.link(item)) else ""


def excerpt_notes(
    user: UserContext, excerpts: Iterable[Excerpt], origins: Origins, newer: Collection[str] = ()
) -> list[str]:
    """Words excerpts of talk for a model. The lines that `newer` names were said after a fact that it is shown."""
    lines, last = [], None
    for excerpt in excerpts:
        for item in excerpt:
            if last is None or item.room != last.room or not timedelta() <= item.at - last.at < STRETCH:
                lines.append(f"[{item.at.astimezone(user.now.tzinfo):%a %Y-%m-%d %H:%M}{_place_note(item, origins)}]")
            elif item is excerpt[0]:
                lines.append("…")
            # Each message is put on one line, so that it cannot pass itself off as someone else's.
            mark = " (no longer true)" if item.status not in LIVE else " (newer than a fact above)" * (item.id in newer)
            speaker = origins.speaker(item, shortened(item.speaker, 40) or "Kith")
            lines.append(f"{speaker}{mark}: {' '.join(item.text.splitlines())}{_link_note(item, origins)}")
            last = item
    return lines


def is_outside_text(item: Item) -> bool:
    """Whether it comes from a document, a page, a tool or a passed-on message, or may quote one."""
    return item.kind == "passage" or item.untrusted


def difference_line(user: UserContext, change: Difference) -> Markup:
    old, new = change.excerpts(300)
    if change.follows is not None:
        key = "watches.moved" if change.follows else "watches.moved_to_start"
        return user.t(key, new=new, follows=shortened(change.follows, 100))
    return user.t(
        "watches.reworded" if old and new else "watches.added" if new else "watches.removed", old=old, new=new
    )


def document_refusal(user: UserContext, name: str, error: FetchFailed | UnreadableDocument) -> Markup:
    return user.t("documents.refused", name=name, cause=why_unreadable(user, error))


def why_unreadable(user: UserContext, error: FetchFailed | UnreadableDocument) -> str:
    if isinstance(error, FetchFailed):
        return str(error)
    settings = user.settings
    limits = {
        "too_large": f"{settings.max_attachment_bytes / 2**20:.3g} MB",
        "too_large_unpacked": f"{settings.max_unpacked_bytes / 2**20:.3g} MB",
        "too_heavy": f"{settings.max_parse_bytes // 2**20:,} MB",
        "too_many_pages": f"{settings.max_document_pages:,}",
        "too_slow": f"{settings.max_parse_seconds:g}",
    }
    return user.t(f"documents.{error.reason}", limit=limits.get(error.reason))


def left_out_notice(user: UserContext, stored: StoredDocument) -> Markup:
    return paragraphs(user.t("documents.left_out", title=stored.saved.title), bullets(list(stored.left_out)))


def zone_set(user: UserContext, zone: str) -> Markup:
    return user.t(
        "accounts.zone_set", zone=zone, now=describe_moment(user.now.astimezone(ZoneInfo(zone)), user.t.language)
    )


def why_revised(user: UserContext, revision: Revision, authors: Mapping[str, str]) -> str:
    author = authors.get(revision.id)
    return plain(user.t("memory.noted", text=revision.reason, notes=author)) if author else revision.reason


def page_history(user: UserContext, newest_first: Sequence[Revision], authors: Mapping[str, str]) -> Markup:
    lines = [
        user.t(
            "wiki.version",
            title=one.title,
            version=one.version,
            day=user.day(one.at),
            reason=why_revised(user, one, authors),
        )
        for one in newest_first[:LISTED_VERSIONS]
    ]
    older = user.t("wiki.older_versions") if len(newest_first) > LISTED_VERSIONS else None
    return paragraphs(bullets(lines) or user.t("wiki.no_history"), older)
