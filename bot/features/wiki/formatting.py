"""Words pages, their changes, and the reports of consolidation."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from urllib.parse import unquote

from bot.core import Question, Reply, Room, UserContext
from bot.core.choosing import Option, which_one
from bot.core.formatting import listing
from bot.core.services.shared.formatting import denied
from bot.core.services.shared.models import Denial
from bot.features.wiki.models import NoteOutcome, OpenPage, Reverted, RoomNote
from bot.features.wiki.room_notes import label
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from memory.consolidation import Dream
from memory.pages import Page, PageLine, Revision, difference
from memory.pages.editing import code_lines
from memory.pages.types import MOST_BYTES, MOST_LINES

_SHOWN_LINES = _SHOWN_CHANGES = 80
_COUNTED = ("read", "merged", "questioned", "redated", "archived", "pages", "written")


def page_text(user: UserContext, page: Page, claimants: Mapping[PageLine, str]) -> Markup:
    """Formats a page for chat. Only Kith's own Markdown stays Markdown, since the rest is other people's text."""

    def format_line(text: str) -> str:
        text = re.sub(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]", r"\1", re.sub(r" \*(\(.*\))\*$", r" \1", text))
        if re.match("#+ ", text):
            return f"\n**{escaped(text.lstrip('#').strip())}**\n"
        return f"- {escaped(text[2:])}" if text.startswith("- ") else escaped(text)

    def signed(text: str, block: Sequence[PageLine]) -> str:
        names = ", ".join(dict.fromkeys(claimants[line] for line in block if line in claimants))
        gap = "\n" if text.endswith(("`", "\n")) else " "
        return f"{text.rstrip()}{gap}{user.t('wiki.claimed_by', name=names)}" if names else text

    def format_code(texts: list[str]) -> str:
        fenced = re.fullmatch(r"\s*(?:```|~~~)[^\n]*\n(.*?)(?:\n\s*(?:```+|~~~+)\s*)?", "\n".join(texts), re.DOTALL)
        body = fenced[1] if fenced else "\n".join(texts)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        return f"{fence}\n{body}\n{fence}"

    lines, left_out, parts = page.lines[:_SHOWN_LINES], len(page.lines) - _SHOWN_LINES, list[str]()
    in_code = code_lines([line.text for line in lines])
    for is_code, run in groupby(enumerate(lines), lambda placed: placed[0] in in_code):
        block = [line for _, line in run]
        if is_code:
            parts.append(signed(format_code([line.text for line in block]), block))
        else:
            parts += [signed(format_line(line.text), [line]) for line in block if line.text or line.own]
    more = user.t("wiki.more_lines", count=left_out) if left_out > 0 else None
    return paragraphs(Markup("\n".join(parts).strip()), more)


def behind(user: UserContext, unread: int) -> Markup | None:
    return user.t("wiki.behind", count=unread) if unread else None


def which_page(user: UserContext, choices: Sequence[OpenPage], pages: Sequence[Page]) -> Question:
    def name(choice: OpenPage) -> str:
        title = unquote(choice.path.removesuffix(".md"))
        return f"{title} (v{choice.version})" if choice.version else title

    sources = {page.path: page.sources for page in pages}
    return which_one(user, [Option(name(choice), choice, sources.get(choice.path, [])) for choice in choices])


def note_added(user: UserContext, outcome: NoteOutcome) -> Reply:
    if isinstance(outcome, Denial):
        return denied(user, outcome)
    if isinstance(outcome, Page):
        heading = outcome.lines[0]
        return Reply(user.t("wiki.noted", title=heading.text[2:] if heading.key == "#" else outcome.title))
    return Reply(user.t("wiki.how") if outcome == "empty" else user.t("wiki.note_full", reason=too_long(user)))


def note_removed(user: UserContext, outcome: Page | Denial | None) -> Reply:
    if isinstance(outcome, Denial):
        return denied(user, outcome)
    return Reply(
        user.t("wiki.note_removed", title=outcome.title) if outcome else user.t("wiki.no_such_note"),
        undoable=bool(outcome),
    )


def wikis_of(user: UserContext, rooms: Sequence[Room]) -> Markup | None:
    return user.t("wiki.in_rooms", rooms=", ".join(room.title for room in rooms)) if rooms else None


def hidden(user: UserContext) -> Markup | None:
    return user.t("wiki.hidden") if user.scope.hides_own_talk else None


def room_note(user: UserContext, note: RoomNote, claimants: Mapping[PageLine, str]) -> Reply:
    return Reply(
        paragraphs(user.t("wiki.note_of", room=note.room.title), page_text(user, note.page, claimants)),
        note.page.sources,
    )


def which_room_note(user: UserContext, notes: Sequence[RoomNote]) -> Question:
    choices = [OpenPage(path=note.page.path, verb=None, version=None, room=note.room.id) for note in notes]
    pairs = zip(notes, choices, strict=True)
    return which_one(user, [Option(label(note), choice, note.page.sources) for note, choice in pairs])


def room_notes(user: UserContext, notes: Sequence[RoomNote]) -> Markup | None:
    lines = [escaped(label(note)) for note in notes]
    return paragraphs(user.t("wiki.notes_elsewhere"), listing(user, lines, _SHOWN_LINES)) if notes else None


def too_long(user: UserContext) -> Markup:
    return user.t("wiki.too_long", lines=MOST_LINES, bytes=MOST_BYTES)


def latest_change(user: UserContext, path: str, newest_first: Sequence[Revision]) -> Markup:
    if not newest_first:
        return user.t("wiki.no_version")
    heading = user.t("wiki.diff", title=Page(path=path).title, version=newest_first[0].version)
    return paragraphs(heading, _difference(user, next(iter(newest_first[1:]), None), newest_first[0]))


def reverted(user: UserContext, result: Reverted | Denial | None) -> Reply:
    if isinstance(result, Denial):
        return denied(user, result)
    if result is None:
        return Reply(user.t("wiki.no_version"))
    unrestored = [
        user.t("wiki.fact_changed" if fact.live else "wiki.fact_ended", old=old, new=fact.text)
        for old, fact in result.unrestored
    ]
    has_changed = result.after is not result.before
    outcome = "wiki.reverted" if not unrestored else "wiki.partly_reverted" if has_changed else "wiki.not_reverted"
    text = paragraphs(
        user.t(outcome, title=result.before.title, version=result.after.version),
        bullets(unrestored),
        _difference(user, result.before, result.after),
        user.t("wiki.facts_stay") if result.leaves_facts else None,
    )
    return Reply(text, [*result.before.sources, *result.wanted.sources])


def consolidation_report(user: UserContext, dream: Dream | None) -> Markup:
    if dream is None:
        return user.t("wiki.nothing_new")
    lines = [user.t(f"wiki.dream_{what}", count=dream.counts[what]) for what in _COUNTED if dream.counts.get(what)]
    return paragraphs(user.t("wiki.dreamt"), bullets(lines), user.t("wiki.dream_more" if dream.more else "wiki.see"))


def past_dreams(user: UserContext, dreams: Sequence[Dream]) -> Markup:
    lines = [
        user.t(f"wiki.past_{dream.state}", time=user.moment(dream.at), pages=dream.counts.get("pages", 0))
        for dream in dreams
    ]
    return paragraphs(bullets(lines, numbered=True), user.t("wiki.undo_how"))


def dream_undone(user: UserContext, dream: Dream | None) -> Markup:
    return user.t("wiki.undone" if dream else "wiki.nothing_to_undo")


def _difference(user: UserContext, old: Page | None, new: Page) -> Markup:
    lines = [
        user.t("wiki.added" if line[0] == "+" else "wiki.removed", text=line[1:].removeprefix("- "))
        for line in difference(old, new)
    ]
    return listing(user, lines, _SHOWN_CHANGES)
