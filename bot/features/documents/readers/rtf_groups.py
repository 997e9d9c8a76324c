"""Parses RTF into nested groups, with the text decoded."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.features.documents.readers.symbols import in_unicode, is_symbol_font

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2}|\\[\\{}]|[^\\{}])++)|\\(.)|([{}])", re.DOTALL)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n\0]")
_CODE_PAGES = {77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255}
_CODE_PAGES |= {178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}  # These are by a font's character set.
_SIGNS = {"~": "\xa0", "_": "-", "-": "", "tab": "\t", "line": "\n", "emdash": "—", "endash": "–", "bullet": "•"}
_SIGNS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "emspace": " ", "enspace": " "}


class ControlWord(NamedTuple):
    name: str
    number: int | None = None


@dataclass
class RtfGroup:
    items: list["RtfGroup | ControlWord | str"] = field(default_factory=list)
    name: str = ""  # This is its first control word.
    is_optional: bool = False  # A reader that does not know its name must skip it.

    def groups(self) -> Iterator["RtfGroup"]:
        return (item for item in self.items if isinstance(item, RtfGroup))

    def find(self, name: str) -> Iterator["RtfGroup"]:
        for group in self.groups():
            yield from [group] if group.name == name else group.find(name)

    @property
    def text(self) -> str:
        return "".join(item if isinstance(item, str) else getattr(item, "text", "") for item in self.items)

    def number(self, name: str) -> int | None:
        return next((item.number for item in self.items if isinstance(item, ControlWord) and item.name == name), None)


@dataclass
class _Scope:
    group: RtfGroup
    font: int | None = None
    substitutes: int = 1  # This many characters follow each Unicode one, for readers that lack Unicode.
    is_font_table: bool = False


def parse_rtf(content: bytes) -> RtfGroup:
    stack, position, to_skip = [_Scope(RtfGroup())], 0, 0
    code_page, default_font, code_pages, font_names = 1252, None, dict[int | None, int](), dict[int | None, str]()
    while token := _TOKEN.search(content, position):
        position, scope = token.end(), stack[-1]
        word, digits, text, symbol, brace = token.groups()
        if brace:
            to_skip = 0
            if brace == b"{":
                scope.group.items.append(group := RtfGroup())
                stack.append(replace(scope, group=group))
            elif len(stack) > 1:
                stack.pop()
        elif text:
            data = _ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()) if found[1] else found[2] or b"", text)
            data, to_skip = data[to_skip:], max(0, to_skip - len(data))
            font = default_font if scope.font is None else scope.font
            if scope.is_font_table:
                if data.strip() and not scope.group.is_optional:  # An optional group describes the font.
                    font_names.setdefault(font, data.decode("latin-1").strip("; "))
            elif is_symbol_font(name := font_names.get(font, "")):
                scope.group.items.append(in_unicode(data.decode("latin-1"), name))
            elif data:
                scope.group.items.append(data.decode(_codec(code_pages.get(font, code_page)), "replace"))
        elif symbol == b"*":
            scope.group.is_optional = True
        else:
            name, number = (word or symbol).decode("latin-1"), int(digits) if digits else None
            if not scope.group.items:
                scope.group.name = name
            match name:
                case "u":
                    sign = chr((number or 0) % 0x10000)
                    scope.group.items.append(in_unicode(sign, font_names.get(scope.font, "")))
                    to_skip = scope.substitutes
                case "uc":
                    scope.substitutes = number or 0
                case "bin":
                    position += max(0, number or 0)
                case "ansicpg":
                    code_page = number or code_page
                case "deff":
                    default_font = number
                case "fcharset" if number in _CODE_PAGES:
                    code_pages[scope.font] = _CODE_PAGES[number]
                case "f" | "plain":
                    scope.font = number
                case "fonttbl":
                    scope.is_font_table = True
            if name != "u":
                scope.group.items.append(_SIGNS.get(name, ControlWord("par" if name in "\r\n" else name, number)))
    return stack[0].group


def _codec(code_page: int) -> str:
    try:
        return codecs.lookup({10000: "mac-roman", 65001: "utf-8"}.get(code_page, f"cp{code_page}")).name
    except LookupError:
        return "cp1252"
