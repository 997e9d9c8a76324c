"""Keep a sign inside a word or a sum from being read as markup: CommonMark shows "2*5mg, 1*5mg" as "25mg, 15mg"."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_UNSPACED = r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # In these scripts markup touches the next word.
# It also matches digits and accents.
_LETTER = r"[^\s\x00-/:-@\[-`{-¿\u2000-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]"
_SIGNS = re.compile(
    rf"""
    (?!(?<={_UNSPACED})\*\*{_UNSPACED})  # bold in Chinese
    (?<!\[\]\(\))                        # the empty link that splitting puts before a mark
    (?<={_LETTER}|[)\]%°²³]) (?:\*+|~+) (?={_LETTER}|[($£¥]|[-.,]\d)
    | (?<=\d) \* (?=\ \d) | (?<=\d\ ) \* (?=\d)
    | (?<={_LETTER})(?<!{_UNSPACED}) (?:`+|\[(?![^\[\]]*\]\(https?://)) (?={_LETTER})(?!{_UNSPACED})
    """,
    re.VERBOSE,
)


def keep_signs(parser: MarkdownIt, signs: re.Pattern[str] = _SIGNS) -> None:
    """Makes the parser treat what `signs` matches outside code as text, and not as markup."""

    def rule(state: StateInline, silent: bool) -> bool:
        found = signs.match(state.src, state.pos)
        if found is None or found.end() > state.posMax:
            return False
        if not silent:
            state.pending += found[0]
        state.pos = found.end()
        return True

    parser.inline.ruler.after("text", "signs", rule)
