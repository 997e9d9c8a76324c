"""Shows in the editor which lines clashed, and whose each is."""

import re
from collections.abc import Sequence

from bot.core import PersonRepository
from bot.entrypoints.web.visit import Visit
from memory.pages import Revision
from memory.pages.merging import Clash

_MARK = re.compile(r"^(?:▼▼▼ .* ▼▼▼|▲▲▲ .* ▲▲▲)\r?(?:\n|\Z)", re.MULTILINE)


async def mark_clashes(visit: Visit, path: str, merged: Sequence[str | Clash]) -> str:
    """Returns the text with a line above each side of a clash that names its writer."""
    history, lines = await visit.memory.pages.history(visit.scope, path), list[str]()
    for part in merged:
        if isinstance(part, str):
            lines.append(part)
            continue
        other_label = visit.t("web.clash_theirs", name=await _writers(visit, history, part.current))
        for label, side in ((visit.t("web.clash_yours"), part.edited), (other_label, part.current)):
            lines += [f"▼▼▼ {label if side else visit.t('web.clash_deleted', side=label)} ▼▼▼", *side]
        lines.append(f"▲▲▲ {visit.t('web.clash_end')} ▲▲▲")
    return "".join(f"{line}\n" for line in lines)


def remove_clash_marks(text: str) -> str:
    return _MARK.sub("", text)


async def _writers(visit: Visit, history: Sequence[Revision], texts: Sequence[str]) -> str:
    """Returns the names of those who added these lines. For a deletion, it names whoever saved last."""
    writers = dict[str, str | None]()
    for revision in history:
        writers |= {line.text: revision.person for line in revision.lines}
    ids = [writers.get(text) for text in texts if text.strip()] or [newest.person for newest in history[:1]]
    people = [await visit.get(PersonRepository).get(id) if id else None for id in dict.fromkeys(ids)]
    return ", ".join(" ".join(person.name.split()) if person else "Kith" for person in people)
