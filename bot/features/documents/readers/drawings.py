"""The text of Office's drawings: slides, text boxes, charts and diagrams, and the comments beside them."""

from collections.abc import Iterator, Sequence
from typing import Any
from zipfile import ZipFile

from bot.features.documents.readers.archives import integer, is_on, name_of, related, xml_of
from bot.features.documents.readers.pieces import picture
from bot.infra.typography.equations import office_math_text
from bot.infra.typography.numerals import numeral
from bot.infra.typography.runs import PLAIN, Position, StyledRun, TextStyle, VisibleText

_WITH_TEXT = ("comments", "threadedComment", "diagramData", "chart", "drawing")
_SYSTEMS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "circleNum": "①", "ea1": "一"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def drawn_text(body: Any, visible: VisibleText, inherited: Sequence[Any] = ()) -> str:
    """Returns a shape's paragraphs. `inherited` are the list styles of its layout and master, nearest first."""
    lines, counts = [], dict[int, tuple[tuple[str, int], int]]()
    for paragraph in body.iterfind("{*}p"):
        level = integer(paragraph.find("{*}pPr"), "lvl", 0)
        sheets = [sheet for sheet in (body.find("{*}lstStyle"), *inherited) if sheet is not None]
        found = [paragraph.find("{*}pPr"), *(sheet.find(f"{{*}}lvl{level + 1}pPr") for sheet in sheets)]
        properties = [each for each in found if each is not None]
        runs = list(_runs(paragraph, [default for each in properties for default in each.iterfind("{*}defRPr")]))
        label = _label(properties, level, counts) if any(text.strip() for text, _ in runs) else ""
        if text := visible.join(runs).strip():
            lines.append(label + text)
    return "\n".join(lines)


def _runs(paragraph: Any, defaults: list[Any]) -> Iterator[StyledRun]:
    for child in paragraph:
        if name_of(child) == "br":
            yield "\n", PLAIN
        elif name_of(child) in ("r", "fld") and child.get("type") != "slidenum":
            yield child.findtext("{*}t") or "", _style([*child.iterfind("{*}rPr"), *defaults])
        else:
            yield from ((office_math_text(equation), PLAIN) for equation in child.iter("{*}oMath"))


def _style(properties: list[Any]) -> TextStyle:
    strike = next((each.get("strike") for each in properties if each.get("strike")), "noStrike")
    shift = next((each.get("baseline") for each in properties if each.get("baseline")), "0").rstrip("%")
    position: Position = "lowered" if float(shift) < 0 else "raised" if float(shift) else "baseline"
    return TextStyle(struck=strike != "noStrike", position=position)


def _label(properties: list[Any], level: int, counts: dict[int, tuple[tuple[str, int], int]]) -> str:
    """Returns a paragraph's number. A level goes on counting until a paragraph at or above it is of another kind."""
    bullets = (bullet for each in properties for bullet in each.iter("{*}buAutoNum", "{*}buNone", "{*}buChar"))
    bullet, before = next(bullets, None), counts.get(level)
    for ended in [each for each in counts if each >= level]:
        del counts[ended]
    if bullet is None or name_of(bullet) != "buAutoNum":
        return ""
    scheme, start = kind = bullet.get("type", ""), integer(bullet, "startAt", 1)
    counts[level] = kind, before[1] + 1 if before and before[0] == kind else start
    first = next((first for prefix, first in _SYSTEMS.items() if scheme.startswith(prefix)), "1")
    form = next((form for suffix, form in _PUNCTUATION.items() if scheme.endswith(suffix)), "{}.")
    return f"{form.format(numeral(counts[level][1], first, repeats_letters=True))} "


def side_text(archive: ZipFile, part: str, visible: VisibleText, kinds: Sequence[str] = _WITH_TEXT) -> Iterator[str]:
    """Yields the lines of the comments, diagrams, charts, text boxes and pictures that belong to a part."""
    for kind, path in related(archive, part).values():
        if kind in kinds:
            for holder in xml_of(archive, path).iter("{*}bodyPr", "{*}text", "{*}ser", "{*}cNvPr"):
                cell = holder.getparent().get("ref")
                if line := _side_line(holder, visible).strip():
                    yield f"{cell}: {line}" if cell else line
            yield from side_text(archive, path, visible, ("chart",)) if kind == "drawing" else ()


def _side_line(holder: Any, visible: VisibleText) -> str:
    match name_of(holder):
        case "bodyPr":
            return drawn_text(holder.getparent(), visible)
        case "ser":
            return " ".join(each.text or "" for each in holder.iterfind(".//{*}v"))
        case "cNvPr":
            return picture(holder.get("descr"))
    runs = [(each.text or "", is_on(each.getparent().find("{*}rPr/{*}strike"))) for each in holder.iter("{*}t")]
    return visible.join((text, TextStyle(struck)) for text, struck in runs) or holder.text or ""
