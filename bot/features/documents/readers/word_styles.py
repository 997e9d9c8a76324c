"""What Word's styles and list definitions make of a run or a paragraph."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from bot.features.documents.readers.archives import attribute, integer, is_on, name_of
from bot.features.documents.readers.symbols import in_unicode
from bot.infra.typography.numerals import numeral
from bot.infra.typography.runs import Position, TextStyle

_POSITIONS: dict[str, Position] = {"superscript": "raised", "subscript": "lowered"}
_SYSTEMS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_SYSTEMS |= {"russianLower": "а", "russianUpper": "А", "ideographTraditional": "甲", "ganada": "가"}
_SYSTEMS |= dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting"), "一")
_SYSTEMS |= {"taiwaneseCountingThousand": "一", "aiueoFullWidth": "ア", "aiueo": "ア"}
_SYSTEMS |= dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), "①")
_RUN_PROPERTIES = [f"{{*}}{name}" for name in ("strike", "dstrike", "vanish", "vertAlign", "position", "rFonts")]
_LEVELS = 9
_LEAST_SHIFT = 5  # In half-points. Text is moved by less only to align it.


def value_of(element: Any, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else attribute(found, "val")


class WordStyles:
    def __init__(self, styles: Any) -> None:
        listed = [] if styles is None else styles.findall("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in listed}
        defaults = (style for style in listed if attribute(style, "default") in ("1", "true", "on"))
        self._default = next((attribute(s, "styleId") for s in defaults if attribute(s, "type") == "paragraph"), "")
        self._inherited = cache(self._run_properties)

    def of_paragraph(self, paragraph: Any) -> str:
        return value_of(paragraph, "{*}pPr/{*}pStyle") or self._default

    def lineage(self, id: str) -> Iterator[Any]:
        """Yields a style, and then those that it is based on."""
        seen = set()
        while id in self._styles and id not in seen:
            seen.add(id)
            yield self._styles[id]
            id = value_of(self._styles[id], "{*}basedOn")

    def of_run(self, properties: Any, paragraph_style: str) -> tuple[TextStyle, str]:
        """Returns the style and the font of a run with these properties of its own."""
        found = self._inherited(paragraph_style, value_of(properties, "{*}rStyle"))
        if properties is not None:
            found = found | {name_of(each): each for each in properties.iterchildren(*_RUN_PROPERTIES)}
        shift = integer(found.get("position"), "val", 0)
        moved: Position = "baseline" if abs(shift) < _LEAST_SHIFT else "raised" if shift > 0 else "lowered"
        position = _POSITIONS.get(attribute(found["vertAlign"], "val"), moved) if "vertAlign" in found else moved
        style = TextStyle(
            is_on(found.get("strike")) or is_on(found.get("dstrike")), is_on(found.get("vanish")), position
        )
        return style, attribute(found["rFonts"], "ascii") if "rFonts" in found else ""

    def _run_properties(self, paragraph_style: str, run_style: str) -> dict[str, Any]:
        styles = reversed([*self.lineage(run_style), *self.lineage(paragraph_style)])
        holders = (holder for style in styles for holder in style.iterfind("{*}rPr"))
        return {name_of(each): each for holder in holders for each in holder.iterchildren(*_RUN_PROPERTIES)}


class WordLists:
    """Counts the numbered paragraphs, which must be given in order. Lists with one definition share their count."""

    def __init__(self, numbering: Any, styles: WordStyles) -> None:
        parts = [] if numbering is None else list(numbering)
        self._styles = styles
        self._definitions = {attribute(each, "abstractNumId"): each for each in parts if name_of(each) == "abstractNum"}
        self._lists = {attribute(each, "numId"): each for each in parts if name_of(each) == "num"}
        self._counts: dict[str, dict[int, int]] = {}
        self._started: set[tuple[str, int]] = set()
        self._levels = cache(self._levels_of)
        self._of_style = cache(self._list_of_style)

    def label(self, paragraph: Any) -> str:
        """Returns the number or the check box before a paragraph, and counts it."""
        own, style = paragraph.find("{*}pPr/{*}numPr"), self._styles.of_paragraph(paragraph)
        id, level = self._of_style(style)
        if own is not None:
            id, level = value_of(own, "{*}numId") or id, integer(own.find("{*}ilvl"), "val", level)
        definition, levels, restarts = self._levels(id)
        if level not in levels:
            return ""
        counts = self._counts.setdefault(definition, {})
        for above in range(level):
            counts.setdefault(above, restarts.get(above, _start(levels.get(above))))
        if level in restarts and (id, level) not in self._started:
            counts.pop(level, None)
        self._started.add((id, level))
        counts[level] = counts[level] + 1 if level in counts else restarts.get(level, _start(levels[level]))
        for deeper in range(level + 1, _LEVELS):
            if deeper in levels and level < integer(levels[deeper].find("{*}lvlRestart"), "val", deeper):
                counts.pop(deeper, None)
        return _written(levels, level, counts)

    def _list_of_style(self, style: str) -> tuple[str, int]:
        for each in self._styles.lineage(style):
            if id := value_of(each, "{*}pPr/{*}numPr/{*}numId"):
                name, levels = attribute(each, "styleId"), self._levels(id)[1]
                linked = next((at for at, level in levels.items() if value_of(level, "{*}pStyle") == name), 0)
                stated = (one.find("{*}pPr/{*}numPr/{*}ilvl") for one in self._styles.lineage(style))
                return id, integer(next((one for one in stated if one is not None), None), "val", linked)
        return "", 0

    def _levels_of(self, id: str) -> tuple[str, dict[int, Any], dict[int, int]]:
        """Returns a list's definition, its levels, and the numbers at which it restarts any of them."""
        key = value_of(self._lists.get(id), "{*}abstractNumId")
        if linked := value_of(self._definitions.get(key), "{*}numStyleLink"):
            key = next((k for k, each in self._definitions.items() if value_of(each, "{*}styleLink") == linked), key)
        if key not in self._definitions:
            return "", {}, {}
        levels = [*self._definitions[key].iterfind("{*}lvl"), *self._lists[id].iterfind("{*}lvlOverride/{*}lvl")]
        restarts = self._lists[id].iterfind("{*}lvlOverride/{*}startOverride")
        return (
            key,
            {integer(level, "ilvl", 0): level for level in levels if integer(level, "ilvl", 0) < _LEVELS},
            {integer(each.getparent(), "ilvl", 0): integer(each, "val", 1) for each in restarts},
        )


def _start(level: Any) -> int:
    return 1 if level is None else integer(level.find("{*}start"), "val", 0)


def _written(levels: dict[int, Any], level: int, counts: dict[int, int]) -> str:
    def number(placeholder: re.Match[str]) -> str:
        at = int(placeholder[1]) - 1
        system = "" if is_on(levels[level].find("{*}isLgl")) else value_of(levels.get(at), ".//{*}numFmt")
        if system in ("none", "bullet"):
            return ""
        return numeral(counts.get(at, _start(levels.get(at))), _SYSTEMS.get(system, "1"), repeats_letters=True)

    form = value_of(levels[level], "{*}lvlText")
    if value_of(levels[level], ".//{*}numFmt") != "bullet":
        return re.sub(r"%([1-9])", number, form).strip()
    fonts = levels[level].find("{*}rPr/{*}rFonts")
    sign = in_unicode(form, "" if fonts is None else attribute(fonts, "ascii"))
    return sign if sign in ("☐", "☑", "☒", "✓", "✗") else ""
