"""The topic tree, reading a document, and citing the passage that a reply drew on."""

import re
from collections.abc import Sequence
from itertools import groupby

from pydantic import Field

from bot.core.erasure import erase
from bot.core.phrases import shortcut_for
from bot.core.plugin import Action, Arguments, ChatCommand, Feature
from bot.core.questions.models import Choice
from bot.core.tools import Call, Input, Permission, in_parts, tool
from bot.core.turn import Turn
from bot.infra.i18n import Markup, bullets, escaped, paragraphs
from memory import Erasure
from memory.documents import Saved
from memory.documents.splitting import citation, cited
from memory.text.terms import plain, terms

_LISTED = 40
_ECHOED_TERMS = 2
_MOVE = re.compile(r"(?:move|移动)\s*(.+?)\s*(?: to |到)\s*(.+)", re.IGNORECASE)


class ReadDocument(Input):
    """Read or summarise a saved document or file (contract, PDF, report), in parts. With no title, list them all."""

    title: str = ""
    part: int = Field(default=1, ge=1)


def _tree(turn: Turn, documents: Sequence[Saved]) -> Markup:
    ordered = sorted(documents, key=lambda saved: (saved.outline.topic, saved.title))
    branches = []
    for topic, same in groupby(ordered, lambda saved: saved.outline.topic):
        titles = [saved.title for saved in same]
        heading = turn.t("documents.branch", topic=" › ".join(topic) or turn.t("documents.unfiled"), count=len(titles))
        shown = titles if len(documents) <= _LISTED else titles[: max(1, _LISTED * len(titles) // len(documents))]
        branches.append(paragraphs(heading, bullets(shown)))
    return paragraphs(*branches[:_LISTED], turn.t("documents.browse"))


async def _command(turn: Turn, words: str) -> None:
    documents = turn.core.memory.documents
    everything, moving = await documents.list(turn.scope), _MOVE.fullmatch(words)
    branch = [saved for saved in everything if plain(words) in map(plain, saved.outline.topic)]
    saved = await documents.named(turn.scope, moving[1] if moving else words) if words else None
    if not everything:
        turn.not_found(paragraphs(turn.t("documents.none"), turn.t("documents.how")))
    elif saved and moving:
        topic = tuple(name.strip()[:40] for name in re.split(r"[/>›]", moving[2]) if name.strip())[:3]
        await documents.file_under(turn.scope, saved.id, saved.outline.model_copy(update={"topic": topic}))
        turn.say(turn.t("documents.saved", title=saved.title, topic=" › ".join(topic)))
    elif not words or (branch and (saved is None or len(branch) > 1)):
        turn.say(_tree(turn, branch if words else everything))
    elif saved:
        points = [f"{point.text} ({citation(saved.title, point.place)})" for point in saved.outline.points]
        about = turn.t("documents.about", title=saved.title, day=turn.day(saved.changed_at))
        remove = Choice(turn.t("documents.remove"), "document.remove", {"id": saved.id})
        text = paragraphs(about, saved.origin, saved.outline.summary, bullets(points))
        turn.say(text, *([remove] if saved.person == turn.person.id else []))
    else:
        turn.not_found(turn.t("documents.no_such"))


async def _remove(turn: Turn, arguments: Arguments) -> None:
    await erase(turn.privately(), Erasure(documents=(arguments["id"],)))
    turn.say(turn.t("documents.removed"))


async def _read(call: Call, given: ReadDocument) -> str:
    documents, scope = call.turn.core.memory.documents, call.turn.scope
    saved = await documents.named(scope, given.title) if given.title else None
    if saved is None:
        latest = await documents.list(scope, _LISTED)
        call.rests_on.extend(one.id for one in latest)
        return "\n".join(f"{one.title}: {one.outline.summary[:100]}" for one in latest) or "Nothing is saved here."
    call.rests_on.append(saved.id)
    text = "".join(f"[{citation(saved.title, p.place)}]\n{p.text}" for p in await documents.parts(scope, saved.id))
    return in_parts(text, given.part)


async def _cite(turn: Turn, reply: str) -> str:
    """A reply that repeats a passage gets its citation, if the model left that out."""
    said = set(terms(reply)) - set(terms(turn.text))
    passages = [cited(item.text) for item in turn.recalled if item.kind == "passage"]

    def echo(passage: tuple[str, str]) -> int:
        return sum(2 if term[0].isdigit() else 1 for term in said & set(terms(passage[1])))

    best = max(passages, key=echo, default=None)
    if best is None or echo(best) < _ECHOED_TERMS or any(plain(source) in plain(reply) for source, _ in passages):
        return reply
    return paragraphs(Markup(reply), turn.t("documents.source", source=escaped(best[0])))


_READ = tool("read_document", ReadDocument, _read, Permission.READ, untrusted=True)
BROWSING = Feature(
    commands={"documents": ChatCommand(_command, personal=False)},
    actions={"document.remove": Action(_remove)},
    shortcut=shortcut_for(
        "documents",
        (r"(?:show|list)(?: me)?(?: all)? (?:my|our|the) (?:saved )?(?:documents|docs|files)", ""),
        (r"what (?:documents|files) (?:do (?:i|we|you) have|are saved)|(?:看看|列出|查看)(?:我们?的)?文[档件]", ""),
        without_tools=[
            (r"(?:summari[sz]e|open|delete|remove) (?:the|my|our) (.{3,80})", r"\1"),
            (r"总结一?下?(.{2,40})", r"\1"),
        ],
    ),
    tools=lambda _: [_READ],
    review=_cite,
)
