"""Write runs in the Markdown-like dialects of Discord and Slack, which differ in their marks and escapes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from adapters.common.markdown.runs import Run, Style

INVISIBLE = "\u200b"


@dataclass(frozen=True)
class Dialect:
    marks: Mapping[Style, str]
    escape: Callable[[str], str]
    code: Callable[[str], str]  # It adds the backticks too.
    block: Callable[[str, str], str]  # It takes the code and its language.
    link: Callable[[str, str], str]  # It takes the escaped label and the address.

    def render(self, runs: Sequence[Run]) -> str:
        rendered = ""
        for quoted, grouped in groupby(runs, key=lambda run: Style.QUOTE in run.style):
            text = ""
            for run in grouped:
                text = _joined(text, self._run(run))
            rendered += re.sub("(?m)^", "> ", text) if quoted else text
        return rendered

    def _run(self, run: Run) -> str:
        if Style.BLOCK in run.style:
            return self.block(re.sub("`(?=`)|^`|`$", f"{INVISIBLE}`{INVISIBLE}", run.text), run.language)
        # Platforms ignore a style's mark if it spans lines or stands beside a space.
        return re.sub(r"\S(?:[^\n]*\S)?", lambda line: self._line(line[0], run), run.text)

    def _line(self, line: str, run: Run) -> str:
        text = self.code(line) if Style.CODE in run.style else self.escape(line)
        if run.link:
            text = self.link(text, run.link)
        for style, mark in self.marks.items():
            if style in run.style:
                text = f"{mark}{text}{mark}"
        return text


def _joined(left: str, right: str) -> str:
    """Joins two pieces of markup. A style's mark needs a word boundary, and two marks that touch would read as one."""
    touching = left[-1:] + right[:1]
    return left + INVISIBLE * bool(re.fullmatch(r"[*_~`][\w*~`]|\w[*_~`]", touching)) + right
