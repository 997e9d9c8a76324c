"""Works out the few CSS properties that change what a page says."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2

_PROPERTIES = {name: name for name in ("display", "visibility", "vertical-align", "text-decoration", "list-style")}
_PROPERTIES |= {"text-decoration-line": "text-decoration", "list-style-type": "list-style", "top": "top"}
_PROPERTIES |= {name: name for name in ("opacity", "font-size", "height", "max-height", "width", "max-width")}
_PROPERTIES |= {name: name for name in ("overflow", "padding", "animation", "transition")}
_PROPERTIES |= {"overflow-y": "overflow", "padding-top": "padding", "padding-bottom": "padding"}
_PROPERTIES |= {"animation-name": "animation", "transition-property": "transition"}

_Declaration = tuple[bool, str, str]  # These are whether it is important, its property and its value.


def declared_styles(page: Any, linked: Iterable[str] = ()) -> dict[Any, dict[str, str]]:
    """Returns the properties that the page's sheets, the `linked` ones and `style` attributes give each element.

    What a sheet hides in a page that has scripts counts as shown, since scripts open tabs and folded sections.
    """
    own = (each.text or "" for each in page.iter("style") if each.get("media", "all") in ("all", "screen", ""))
    ignored = ("display", "visibility") if has_scripts(page) else ()
    matcher, has_rules = cssselect2.Matcher(), False
    for rule in (rule for sheet in (*linked, *own) for rule in _rules(sheet)):
        if declarations := [each for each in _declarations(rule.content) if each[1] not in ignored]:
            with suppress(cssselect2.SelectorError):  # A browser also skips a rule that it does not understand.
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, declarations)
                    has_rules = True
    found: dict[Any, list[_Declaration]] = {}
    for wrapper in cssselect2.ElementWrapper.from_html_root(page).iter_subtree() if has_rules else ():
        if matched := [each for _, _, pseudo, given in matcher.match(wrapper) if not pseudo for each in given]:
            found[wrapper.etree_element] = matched
    for element in page.xpath("//*[@style]"):
        found.setdefault(element, []).extend(_inline(element.get("style")))
    return {
        element: {name: value for _, name, value in sorted(declarations, key=lambda each: each[0])}
        for element, declarations in found.items()
    }


def has_scripts(page: Any) -> bool:
    """A shop's e-mail often describes its order as JSON in a <script>, which runs nothing."""
    return any("json" not in script.get("type", "") for script in page.iter("script"))


def _rules(sheet: Any) -> Iterator[Any]:
    """Yields the rules that hold on a wide screen. A page often has a second copy of its text for narrow ones."""
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.lower_at_keyword == "media" and rule.content:
            query = tinycss2.serialize(rule.prelude).strip().lower()
            if query in ("all", "screen") or ("min-width" in query and "max-" not in query):
                yield from _rules(rule.content)


@lru_cache(maxsize=256)
def _inline(style: str) -> tuple[_Declaration, ...]:
    return tuple(_declarations(style))


def _declarations(block: Any) -> Iterator[_Declaration]:
    for each in tinycss2.parse_blocks_contents(block):
        if each.type == "declaration" and each.lower_name in _PROPERTIES:
            yield each.important, _PROPERTIES[each.lower_name], tinycss2.serialize(each.value).strip().lower()
