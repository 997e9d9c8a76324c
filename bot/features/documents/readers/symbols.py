"""The meaning of the characters of symbol fonts, which a file stores as letters or in Unicode's private area."""

_GREEK = dict(zip("abgdezhqiklmnxoprstufcywDGQLPSFW", "αβγδεζηθικλμνξοπρστυφχψωΔΓΘΛΠΣΦΩ", strict=True))
_FONTS = {
    "symbol": _GREEK | dict(zip("\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xb7\xa5\xd6", "≤≥±×÷≠≈°→•∞√", strict=True)),
    "wingdings": dict(zip("\xa8opq\xfe\xfdx\xfc\xfbJL\xe0\xa7", "☐☐☐☐☑☒☒✓✗☺☹→•", strict=True)),
    "wingdings 2": dict(zip("\xa3*RSTQPO", "☐☐☑☒☒☒✓✗", strict=True)),
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def in_unicode(text: str, font: str) -> str:
    """Returns text that is set in this font. In Symbol, "mg" is shown as "μγ", and in Wingdings "ü" as a tick."""
    if not (signs := _FONTS.get(font.lower())):
        return text
    codes = (chr(ord(each) - 0xF000) if "\uf020" <= each <= "\uf0ff" else each for each in text)
    is_pictorial = font.lower() != "symbol"
    return "".join(signs.get(code, "•" if is_pictorial and " " < code <= "\xff" else code) for code in codes)
