"""Memory, worded for a person."""

from collections.abc import Sequence

from bot.core.context import Asker
from bot.infra.i18n import Markup, bullets, paragraphs, shortened
from memory import Entry, Fact, Item

_QUOTED_CHARACTERS = 240


def listing(asker: Asker, lines: Sequence[Markup], limit: int, *, numbered: bool = False) -> Markup:
    more = asker.t("turn.more", count=len(lines) - limit) if len(lines) > limit else None
    return paragraphs(bullets(list(lines[:limit]), numbered=numbered), more)


def fact_line(asker: Asker, fact: Fact) -> Markup:
    notes = [
        *([asker.t(f"memory.status_{fact.status}")] if fact.status != "current" else []),
        *([asker.t(f"memory.origin_{fact.origin}")] if fact.origin != "stated" else []),
        *([asker.t("memory.pinned_note")] if fact.pinned else []),
        *([asker.t("memory.shared_note")] if fact.rooms else []),
    ]
    text = shortened(fact.text, 2 * _QUOTED_CHARACTERS)
    return asker.t("memory.noted" if notes else "memory.plain", text=text, notes=Markup(", ".join(notes)))


def version_line(asker: Asker, fact: Fact) -> Markup:
    status = asker.t(f"memory.status_{fact.status}")
    return asker.t("memory.version", day=asker.day(fact.valid_from), text=fact.text, status=status)


def quote_line(asker: Asker, said: Entry | Item) -> Markup:
    text = shortened(said.text, _QUOTED_CHARACTERS)
    return asker.t("memory.quote", speaker=said.speaker or "Kith", day=asker.day(said.at), text=text)


def item_line(asker: Asker, item: Item) -> Markup:
    if item.kind in ("message", "reply"):
        return quote_line(asker, item)
    text = shortened(item.text, 2 * _QUOTED_CHARACTERS)
    notes = [
        *([item.speaker] if item.speaker and item.person != asker.person.id else []),
        *([asker.t(f"memory.status_{item.status}")] if item.status != "current" else []),
        asker.day(item.at),
    ]
    return asker.t("memory.noted", text=text, notes=", ".join(notes))
