"""Writes an equation on one line, as in (a+b)/2 or x^2, from MathML or from Office's own markup."""

import re
from typing import Any

from bot.infra.typography.runs import FRACTION_SLASH, STRUCK_MARK, grouped

_LOOSE_SIGNS = "+-−±∓=≠≈<>≤≥→⇒⇔∈,;"  # These bind less tightly than a fraction's slash.
_WHOLE_NUMBER = re.compile(r"(?<![\d.,^_√])\d+\s*$")
_SIMPLE_FRACTION = re.compile(rf"\d+{FRACTION_SLASH}\d+")


class _Fraction(str):
    """A fraction that has no brackets around it yet. Its neighbours decide whether it needs them."""

    __slots__ = ()


def mathml_text(element: Any) -> str:
    name = _name(element)
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if "strike" in element.get("notation", ""):
        return STRUCK_MARK
    parts = [mathml_text(child) for child in element if isinstance(child.tag, str)]
    first, second, third = [*parts, "", "", ""][:3]
    match name:
        case "msup" | "mover":
            return _scripted(first, raised=second)
        case "msub" | "munder":
            return _scripted(first, lowered=second)
        case "msubsup" | "munderover" | "mmultiscripts":
            return _scripted(first, second, third) + " ".join(parts[3:])
        case "mfrac":
            return _fraction(first, second, has_bar=element.get("linethickness") not in ("0", "0px", "0pt"))
        case "msqrt":
            return _root(_joined(parts))
        case "mroot":
            return _root(first, second)
        case "mfenced":
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "mtable" | "mtr":
            return ("; " if name == "mtable" else ", ").join(parts)
        case "mspace":
            return " "
    return _joined([(element.text or "").strip(), *parts])


def office_math_text(element: Any) -> str:
    name = _name(element)
    if name.endswith("Pr") or name in ("del", "moveFrom"):
        return ""
    if name == "r":
        marks = element.iter("{*}strike", "{*}dstrike", "{*}vanish")
        if unseen := {_name(each) for each in marks if not {"0", "false"} & set(each.values())}:
            return "" if "vanish" in unseen else STRUCK_MARK
        return "".join(each.text or "" for each in element.iter("{*}t"))
    children = [(_name(child), office_math_text(child)) for child in element]
    part, items = dict(children).get, [text for child, text in children if child in ("e", "mr", "oMath")]
    base, lowered, raised = part("e", ""), part("sub", ""), part("sup", "")

    def setting(key: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{key}")
        return default if found is None else "".join(found.values())

    match name:
        case "sSup" | "sSub" | "sSubSup":
            return _scripted(base, lowered, raised)
        case "sPre":
            return f"{_scripted('', lowered, raised)} {base}"
        case "nary":
            return f"{_scripted(setting('chr', '∫'), lowered, raised)} {base}"
        case "limLow" | "limUpp":
            return _scripted(base, part("lim", "")) if name == "limLow" else _scripted(base, raised=part("lim", ""))
        case "f":
            return _fraction(part("num", ""), part("den", ""), has_bar=setting("type", "") != "noBar")
        case "rad":
            return _root(base, part("deg", ""))
        case "d":
            return f"{setting('begChr', '(')}{setting('sepChr', '|').join(items)}{setting('endChr', ')')}"
        case "func":
            return f"{part('fName', '')} {grouped(base) if isinstance(base, _Fraction) else base}"
        case "acc" | "bar":
            return base + setting("chr", "\u0302" if name == "acc" else "\u0305")
        case "m" | "mr" | "eqArr" | "oMathPara":
            return (", " if name == "mr" else "; ").join(items)
    return _joined([text for _, text in children])


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _joined(parts: list[str]) -> str:
    """Brackets keep a fraction whole, as in (a/b)÷(c/d), and a space ends an exponent, as in x^2 y."""
    parts = _with_mixed_numbers([part for part in parts if part])
    if parts and isinstance(parts[-1], _Fraction) and "".join(parts[:-1]).strip() in ("", "-", "−"):
        return _Fraction("".join(parts))
    text, previous = "", ""
    for at, part in enumerate(parts):
        if isinstance(part, _Fraction):
            before, after = text.rstrip()[-1:], "".join(parts[at + 1 : at + 3]).lstrip()[:1]
            is_bare = before in f"{_LOOSE_SIGNS}([" and after in f"{_LOOSE_SIGNS})]."
            part = part if is_bare else f"({part})"
        is_built = any(sign in previous for sign in "^_√")
        text += " " * (is_built and text[-1:].isalnum() and (part[0].isalnum() or part[0] == "(")) + part
        previous = part
    return text


def _with_mixed_numbers(parts: list[str]) -> list[str]:
    """Makes one part of a whole number and the fraction that follows it."""
    joined: list[str] = []
    for part in parts:
        if joined and isinstance(part, _Fraction) and _SIMPLE_FRACTION.fullmatch(part):
            start = max((at for at, each in enumerate(joined) if isinstance(each, _Fraction)), default=-1) + 1
            if whole := _WHOLE_NUMBER.search(before := "".join(joined[start:])):
                joined[start:] = filter(None, [before[: whole.start()]])
                part = _Fraction(f"{whole[0].strip()} {part}")
        joined.append(part)
    return joined


def _scripted(base: str, lowered: str = "", raised: str = "") -> str:
    scripts = "".join(f"{sign}{grouped(text)}" for sign, text in (("_", lowered), ("^", raised)) if text)
    return (base if base.isalnum() or not base else grouped(base)) + scripts


def _fraction(above: str, below: str, *, has_bar: bool) -> str:
    slash = FRACTION_SLASH if above.isdecimal() and below.isdecimal() else "/"
    return _Fraction(f"{grouped(above)}{slash}{grouped(below)}") if has_bar else f"{above}; {below}"


def _root(radicand: str, degree: str = "") -> str:
    return f"{grouped(radicand)}^({_fraction('1', degree, has_bar=True)})" if degree else f"√{grouped(radicand)}"
