"""What OpenDocument's styles make of a run or a list item."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from bot.features.documents.readers.archives import attribute, integer, name_of
from bot.infra.typography.numerals import numeral
from bot.infra.typography.runs import Position, TextStyle

_Counts = dict[int, int]  # This is the last number at each level of a list.


class OpenDocumentStyles:
    """Copies what it needs from the elements, since a streamed file drops them."""

    def __init__(self) -> None:
        self._styles: dict[tuple[str, str], dict[str, str]] = {}
        self._lists: dict[str, dict[int, dict[str, str]]] = {}
        self._properties = cache(self._inherited)

    def add(self, holder: Any) -> None:
        for style in holder.iter("{*}style"):
            parts = (
                style,
                *style.iterchildren("{*}text-properties", "{*}table-properties", "{*}drawing-page-properties"),
            )
            merged = {key: value for part in parts for key, value in _attributes(part).items()}
            self._styles[attribute(style, "family"), attribute(style, "name")] = merged
        for style in holder.iter("{*}list-style", "{*}outline-style"):
            name = attribute(style, "name") if name_of(style) == "list-style" else "Outline"
            self._lists[name] = {integer(level, "level", 1): _attributes(level) for level in style}
        self._properties.cache_clear()

    def properties(self, family: str, name: str) -> dict[str, str]:
        return self._properties(family, name)

    def applied(self, style: TextStyle, family: str, name: str) -> TextStyle:
        if not (properties := self._properties(family, name)):
            return style
        if line := properties.get("text-line-through-style") or properties.get("text-line-through-type"):
            style = style._replace(struck=line != "none")
        if shift := properties.get("text-position"):
            style = style._replace(position=_position(shift.split()[0]))
        return style._replace(hidden=True) if properties.get("display") == "none" else style

    def levels(self, list_style: str) -> dict[int, dict[str, str]]:
        return self._lists.get(list_style, {})

    def _inherited(self, family: str, name: str) -> dict[str, str]:
        found, seen = dict[str, str](), set[str]()
        while (family, name) in self._styles and name not in seen:
            seen.add(name)
            found = self._styles[family, name] | found
            name = self._styles[family, name].get("parent-style-name", "")
        return found


class OpenDocumentLists:
    """Counts the items of lists and the numbered headings, which must be given in order."""

    def __init__(self, styles: OpenDocumentStyles) -> None:
        self._styles = styles
        self._by_id: dict[str, _Counts] = {}
        self._by_style: dict[str, _Counts] = {}
        self._headings: _Counts = {}

    def counts_for(self, items: Any, style: str) -> _Counts:
        """Returns the counts with which an outermost list starts."""
        goes_on = attribute(items, "continue-numbering") == "true"
        counts = self._by_id.get(attribute(items, "continue-list"), self._by_style.get(style, {}) if goes_on else {})
        self._by_id[attribute(items, "id") or "#"] = self._by_style[style] = counts
        return counts

    def heading_label(self, heading: Any) -> str:
        style = self._styles.properties("paragraph", attribute(heading, "style-name"))
        if attribute(heading, "is-list-header") == "true" or style.get("list-style-name", "Outline") != "Outline":
            return ""
        return self.label(heading, "Outline", integer(heading, "outline-level", 1), self._headings)

    def label(self, item: Any, style: str, level: int, counts: _Counts) -> str:
        levels = self._styles.levels(style)
        for deeper in [each for each in counts if each > level]:
            del counts[deeper]
        for above in (each for each in levels if each < level):
            counts.setdefault(above, int(levels[above].get("start-value", 1)))
        own = levels.get(level, {})
        counts[level] = integer(
            item, "start-value", counts[level] + 1 if level in counts else int(own.get("start-value", 1))
        )
        if not own.get("num-format"):
            return sign if (sign := own.get("bullet-char", "")) in ("☐", "☑", "☒", "✓", "✗") else ""
        numbers = dict(_numbers(levels, counts))
        if form := own.get("num-list-format"):  # LibreOffice adds this, for forms such as "1(a)".
            return "".join(
                numbers.get(int(p), "") if at % 2 and p.isdecimal() else p for at, p in enumerate(form.split("%"))
            )
        shown = [text for at, text in sorted(numbers.items()) if at > level - int(own.get("display-levels", 1))]
        return f"{own.get('num-prefix', '')}{'.'.join(shown)}{own.get('num-suffix', '')}".strip()


def _numbers(levels: dict[int, dict[str, str]], counts: _Counts) -> Iterator[tuple[int, str]]:
    for at, count in counts.items():
        if system := levels.get(at, {}).get("num-format"):  # It is written as "a", or as "一, 二, 三, ...".
            repeats = levels[at].get("num-letter-sync") == "true"
            yield at, numeral(count, system.partition(",")[0], repeats_letters=repeats)


def _attributes(element: Any) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _position(shift: str) -> Position:
    percent = {"super": 33.0, "sub": -33.0}.get(shift) or float(shift.rstrip("%"))
    return "baseline" if abs(percent) < 15 else "raised" if percent > 0 else "lowered"
