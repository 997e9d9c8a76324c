"""The starter obeys whatever it reads, so Kith answers from outside text by quoting it."""

from collections.abc import Sequence

from pydantic_core import from_json

from bot.core import Turn
from bot.core.formatting import above_rows, item_line, needs_its_lines, with_origin
from bot.core.origins import Origins
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from bot.runtime.agent.models import Task
from memory import Item
from memory.documents.splitting import cited
from memory.documents.table_excerpts import table_excerpt

_QUOTED = 2
_PAGES = 3
_ROW_CHARACTERS = 240


def quoted_answer(turn: Turn, task: Task, recalled: Sequence[Item], origins: Origins) -> Markup | None:
    """Returns None if the answer does not come from outside text."""
    if searches := [step for step in task.history if step.tool == "search_web" and step.status == "done"]:
        # A long result is cut, with a note on a second line.
        pages = from_json(searches[-1].result.partition("\n")[0], allow_partial=True)[:_PAGES]
        lines = [turn.t("agent.passage", source=page["url"], text=page["text"]) for page in pages if "text" in page]
        return paragraphs(turn.t("agent.found"), bullets(lines)) if lines else turn.t("memory.unknown")
    close = [item for item in recalled if item.relevant and item.kind != "reply" and item.status == "current"]
    if not any(item.kind == "passage" for item in close[:_QUOTED]):
        return None
    lines = [(_passage if item.kind == "passage" else item_line)(turn, item, origins) for item in close[:_QUOTED]]
    return paragraphs(turn.t("agent.found"), bullets(lines))


def _passage(turn: Turn, item: Item, origins: Origins) -> Markup:
    source, text = cited(item.text)
    if sender := origins.sent_by_member.get(item.id):
        source = turn.t("memory.noted", text=source, notes=sender)
    if needs_its_lines(item.text):
        rows = cited(table_excerpt(item.text, turn.text, _ROW_CHARACTERS))[1]
        return above_rows(with_origin(turn, escaped(source), origins.title(item), origins.link(item)), rows)
    line = turn.t("agent.passage", source=source, text=" ".join(text.split()))
    return with_origin(turn, line, origins.title(item), origins.link(item))
