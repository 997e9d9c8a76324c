"""CommonMark, as Kith writes it: escaping, reading and splitting. Each platform renders the runs its own way."""

from adapters.common.markdown.escaping import literal
from adapters.common.markdown.runs import Run, Style, parse, plain
from adapters.common.markdown.splitting import split

__all__ = ["Run", "Style", "literal", "parse", "plain", "split"]
