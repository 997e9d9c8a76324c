"""Writes an equation on one line, as in (a+b)/2 or x^2, from MathML or from Office's own markup."""

from typing import Any

from bot.infra.typography.runs import grouped


def mathml_text(element: Any) -> str:
    name = _name(element)
    if name in ("annotation", "annotation-xml", "mphantom") or "strike" in element.get("notation", ""):
        return ""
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
            return _root("".join(parts))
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
        struck = (each for each in element.iter("{*}strike", "{*}dstrike", "{*}vanish"))
        is_unseen = any(not {"0", "false"} & set(each.values()) for each in struck)
        return "" if is_unseen else "".join(each.text or "" for each in element.iter("{*}t"))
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
            return f"{part('fName', '')} {base}"
        case "acc" | "bar":
            return base + setting("chr", "\u0302" if name == "acc" else "\u0305")
        case "m" | "mr" | "eqArr" | "oMathPara":
            return (", " if name == "mr" else "; ").join(items)
    return _joined([text for _, text in children])


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _joined(parts: list[str]) -> str:
    """A space keeps a fraction or an exponent apart from its neighbours, so that 1 1/2 does not read as 11/2."""
    text, previous = "", ""
    for part in filter(None, parts):
        is_built = "/" in part or any(sign in previous for sign in "/^_√")
        text += " " * (is_built and text[-1:].isalnum() and (part[0].isalnum() or part[0] == "(")) + part
        previous = part
    return text


def _scripted(base: str, lowered: str = "", raised: str = "") -> str:
    scripts = "".join(f"{sign}{grouped(text)}" for sign, text in (("_", lowered), ("^", raised)) if text)
    return (base if base.isalnum() or not base else grouped(base)) + scripts


def _fraction(above: str, below: str, *, has_bar: bool) -> str:
    return f"{grouped(above)}/{grouped(below)}" if has_bar else f"{above}; {below}"


def _root(radicand: str, degree: str = "") -> str:
    return f"{grouped(radicand)}^(1/{grouped(degree)})" if degree else f"√{grouped(radicand)}"
