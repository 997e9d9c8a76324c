"""Words the agenda and the digest's setting."""

from collections.abc import Sequence
from datetime import time

from babel.dates import format_skeleton

from bot.core import Reply, UserContext
from bot.core.formatting import listing
from bot.core.ports import AgendaEntry
from bot.features.agenda.service import BEHIND
from bot.infra.i18n import Markup, paragraphs, shortened

_LISTED = 40


def agenda(user: UserContext, entries: Sequence[AgendaEntry]) -> Reply:
    lines = [_line(user, entry, with_day=True) for entry in entries if entry.id != BEHIND]
    text = listing(user, lines, _LISTED) if lines else user.t("agenda.nothing")
    return _reply(paragraphs(text, _warning(user, entries)), entries)


def today(user: UserContext, entries: Sequence[AgendaEntry], footer: Markup | None = None) -> Reply:
    lines = [_line(user, entry, with_day=False) for entry in entries if entry.id != BEHIND]
    text = paragraphs(user.t("agenda.today"), listing(user, lines, _LISTED)) if lines else user.t("agenda.empty_day")
    return _reply(paragraphs(text, _warning(user, entries), footer), entries)


def digest_set(user: UserContext, at: time | None) -> Reply | Markup:
    if at is None:
        return Reply(user.t("agenda.digest_off"), undoable=True)
    return user.t("agenda.room_digest_on" if user.room else "agenda.digest_on", time=f"{at:%H:%M}", zone=user.zone)


def _warning(user: UserContext, entries: Sequence[AgendaEntry]) -> Markup | None:
    return user.t("memory.behind") if any(entry.id == BEHIND for entry in entries) else None


def _reply(text: Markup, entries: Sequence[AgendaEntry]) -> Reply:
    derived_from = [id for entry in entries[:_LISTED] for id in entry.derived_from]
    return Reply(text, derived_from, untrusted=any(entry.is_outside_text for entry in entries))


def _line(user: UserContext, entry: AgendaEntry, *, with_day: bool) -> Markup:
    start, locale = entry.start.astimezone(user.now.tzinfo), {"en": "en_GB"}.get(user.t.language, "zh")
    day = format_skeleton("MMMEd", start.replace(tzinfo=None), locale=locale) if with_day else ""
    until = f"–{entry.end.astimezone(start.tzinfo):%H:%M}" if entry.end and entry.end > start else ""
    when = f"{day} {'' if entry.all_day else f'{start:%H:%M}{until}'}".strip()
    notes = "; ".join(filter(None, [entry.source, entry.caveat]))
    text = user.t("memory.noted" if notes else "memory.plain", text=shortened(entry.text, 200), notes=notes)
    return user.t("agenda.at", time=when, text=text) if when else text
