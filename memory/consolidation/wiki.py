"""How facts and documents become lines of the wiki. Pure functions.

A claim goes on the page of each thing that it names. Publishing replaces only the lines of what changed, which keeps
its cost small and leaves alone whatever people wrote.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import regex

from memory.documents import Saved
from memory.documents.splitting import citation
from memory.pages.types import INDEX, MEMORY, Page, PageLine, file_name, page_id, version_key
from memory.text.edges import whole
from memory.text.normalization import fold
from memory.text.periods import zone_of
from memory.types import TRACKED, Entity, Fact

WikiWording = Callable[[str], str]
"""Gives the wiki's own wording for a key, such as "people", in the reader's language."""

PROSE = "prose"  # the key of a sentence that a model wrote from claims
MOST_CLAIMS = 200
MEMORY_CHARACTERS = 900
_MOST_LINKS = 2000
_DECISION = re.compile(r"\b(?:decided|agreed|decision|chose|settled on|promised)\b|决定|商定|同意|答应", re.IGNORECASE)
_HOW_TO = re.compile(
    r"\bhow to\b|^to \w+.*,|\b(?:steps|procedure|process) (?:to|for|is)\b|如何|步骤|流程", re.IGNORECASE
)
_SECTIONS = {"person": "people", "pet": "people", "project": "projects", "place": "places"}
_SECTIONS |= dict.fromkeys(("organisation", "organization", "company"), "organisations")
_HEADINGS = {"identity": "about", "safety": "about", "preference": "likes", "style": "likes", "event": "events"}
_HEADINGS |= {"commitment": "commitments"}


def english(key: str) -> str:
    return key.replace("_", " ").capitalize()


@dataclass(frozen=True)
class WikiClaim:
    """A line, and where it goes."""

    path: str
    section: str  # of the index
    heading: str
    line: PageLine
    entries: frozenset[str] = frozenset()  # the messages that it came from


def path_of(title: str) -> str:
    path = f"wiki/{file_name(title)}.md"
    return path.replace(".md", " (topic).md") if page_id(path) == page_id(INDEX) else path


def claims_of_fact(fact: Fact, zone: str, words: WikiWording) -> list[WikiClaim]:
    if not fact.live:
        return []
    homes = _homes(fact.entities)
    if fact.kind == "decision" or (fact.kind != "commitment" and _DECISION.search(fact.text)):
        homes[words("decisions")] = "decisions"
    if fact.kind not in TRACKED and _HOW_TO.search(fact.text):
        homes[words("how_tos")] = "how_tos"
    if not homes or (fact.subject == "self" and not fact.communal):
        homes[fact.speaker or words("about")] = "people"
    doubts = [words(each) for each in (fact.origin, fact.status) if each not in ("stated", "current")]
    said = f"{fact.said_at.astimezone(zone_of(zone)):%Y-%m-%d}"
    message = f"{words('message')} {fact.message_ids[-1]}" if fact.sources else ""
    evidence = ", ".join(filter(None, [*doubts, fact.speaker, said, message]))
    text, ids = " ".join(fact.text.split())[:600], (fact.id, version_key(fact.version))
    entries = frozenset(source.entry for source in fact.sources)
    claims = _spread(text, evidence, ids, homes, _HEADINGS.get(fact.kind, "notes"), entries)
    lasting = fact.pinned or fact.kind == "identity" or "decisions" in homes.values()
    if lasting and fact.origin == "stated" and fact.status == "current" and not fact.expires_at:
        line = PageLine(text=f"- {text[:200]} *({', '.join(filter(None, [fact.speaker, said]))})*", derived_from=ids)
        claims.append(WikiClaim(MEMORY, "", "", line, entries))
    return claims


def claims_of_document(saved: Saved, zone: str, words: WikiWording) -> list[WikiClaim]:
    if saved.replaced_at:
        return []
    outline, ids = saved.outline, (saved.id,)
    read = f"{saved.changed_at.astimezone(zone_of(zone)):%Y-%m-%d}"
    evidence = ", ".join([saved.origin if "://" in saved.origin else saved.title, read])
    own = {saved.title: "documents"}
    claims = _spread(outline.summary or saved.title, evidence, ids, own | _homes(outline.entities) | own, "summary")
    for point in outline.points:
        if point.text not in outline.summary:
            named = _homes(entity for entity in outline.entities if fold(entity.name) in fold(point.text))
            claims += _spread(point.text, citation(saved.title, point.place), ids, own | named | own, "key_points")
    home = path_of(saved.title)
    return [one if one.path == home else WikiClaim(one.path, one.section, "documents", one.line) for one in claims]


def republished(
    held: Sequence[Page],
    claims: Sequence[WikiClaim],
    changed: Collection[str],
    ended: Collection[str],
    words: WikiWording,
) -> list[Page]:
    """`changed` are the versions and documents whose lines are replaced. `ended` are messages that no longer hold."""
    pages = {page_id(page.path): page for page in held}
    index = pages.pop(page_id(INDEX), Page(path=INDEX))
    for claim in claims:
        pages.setdefault(page_id(claim.path), Page(path=claim.path, about=claim.section))
    changed, ended = set(changed), set(ended)
    done = [
        _revised(page, [claim for claim in claims if page_id(claim.path) == id], changed, ended, words)
        for id, page in pages.items()
        if page.kind in ("wiki", "memory")
    ]
    return [*done, _indexed(index, [page for page in done if page.kind == "wiki"], words)]


def taken_back(now: Page, before: Page, after: Page) -> Page:
    """A page without what one dream did to it, which changed it from `before` to `after`, but with all since."""
    added = {line for line in after.lines if line.derived_from} - set(before.lines)
    lines, heading = [line for line in now.lines if line not in added], PageLine(text="")
    for line in before.lines:
        heading = line if line.key.startswith("##") else heading
        if line.derived_from and line not in after.lines and line not in lines:
            _insert(lines, heading.key[2:], line, {heading.key[2:]: heading.text[3:]}.__getitem__)
    title = next((line.text[2:] for line in (*now.lines, *before.lines) if line.key == "#"), now.title)
    return now.holding(finished(lines, title))


def _homes(entities: Iterable[Entity]) -> dict[str, str]:
    return {entity.name: _SECTIONS.get(entity.kind.lower(), "topics") for entity in entities if entity.name.strip()}


def _spread(
    text: str,
    evidence: str,
    ids: tuple[str, ...],
    homes: Mapping[str, str],
    heading: str,
    entries: frozenset[str] = frozenset(),
) -> list[WikiClaim]:
    titles = {Page(path=path_of(name)).title: name for name in homes}
    titles = {title: titles[title] for title in {fold(title): title for title in titles}.values()}
    claims = []
    for title, name in titles.items():
        others = {titles[other]: other for other in titles if other != title}
        line = PageLine(text=f"- {_linked(text, others)} *({evidence})*", derived_from=ids, also=tuple(others.values()))
        claims.append(WikiClaim(path_of(name), homes[name], heading, line, entries))
    return claims


def _linked(text: str, titles: Mapping[str, str]) -> str:
    def link(found: regex.Match[str]) -> str:
        return f"[[{found[0]}]]" if titles[found[0]] == found[0] else f"[[{titles[found[0]]}|{found[0]}]]"

    text = " ".join(text.split())
    return regex.sub(whole(*titles), link, text) if titles else text


def _revised(page: Page, claims: Sequence[WikiClaim], changed: set[str], ended: set[str], words: WikiWording) -> Page:
    wanted = {claim.line for claim in claims}
    # A sentence stays while all that it cites is still on the page as it was.
    moved = {id for line in page.lines if not line.key and line not in wanted for id in line.derived_from} & changed
    lines = [
        line
        for line in page.lines
        if not line.key.startswith("link:")
        and (
            line in wanted
            or (ended if line.own else moved if line.key == PROSE else changed).isdisjoint(line.derived_from)
        )
    ]
    written, present = {id for line in lines if line.own for id in line.derived_from}, set(lines)
    for claim in claims:
        if claim.line not in present and written.isdisjoint(claim.entries):
            _insert(lines, claim.heading, claim.line, words)
            present.add(claim.line)
    made = [line for line in lines if line.derived_from and not (line.own or line.key)]
    while len(made) > MOST_CLAIMS or (page.kind == "memory" and sum(len(m.text) for m in made) > MEMORY_CHARACTERS):
        lines.remove(oldest := min(made, key=lambda line: line.derived_from[-1]))  # ids begin with the time
        made.remove(oldest)
    claimed = {id for line in lines if not line.key for id in line.derived_from}
    lines = [line for line in lines if line.key != PROSE or claimed.issuperset(line.derived_from)]
    for title, line in sorted({other: one for one in reversed(made) for other in one.also}.items()):
        _insert(
            lines,
            "linked_from",
            PageLine(text=f"- [[{title}]]", derived_from=line.derived_from, key=f"link:{title}"),
            words,
        )
    known = next((claim.section for claim in claims if claim.section != "topics"), page.about)
    page = page.model_copy(update={"about": known if page.about in ("", "topics") else page.about})
    return page.holding(finished(lines, words("memory") if page.kind == "memory" else page.title))


def _indexed(index: Page, pages: Sequence[Page], words: WikiWording) -> Page:
    keys = {f"page:{page.title}" for page in pages}
    lines = [line for line in index.lines if line.key not in keys]
    for page in pages:
        first = next((line for line in page.lines if line.derived_from), None)
        if first and len(lines) < _MOST_LINKS:
            link = PageLine(text=f"- [[{page.title}]]", derived_from=first.derived_from, key=f"page:{page.title}")
            _insert(lines, page.about or "topics", link, words, in_order=True)
    return index.holding(finished(lines, words("index")))


def _insert(lines: list[PageLine], heading: str, line: PageLine, words: WikiWording, *, in_order: bool = False) -> None:
    keys = [one.key for one in lines]
    if heading and f"##{heading}" not in keys:
        end = keys.index("##linked_from") if "##linked_from" in keys else len(lines)
        lines[end:end] = [PageLine(text=f"## {words(heading)}", key=f"##{heading}")]
        keys = [one.key for one in lines]
    at = keys.index(f"##{heading}") + 1 if heading else len(lines)
    while at < len(lines) and not lines[at].text.startswith("#"):
        if in_order and lines[at].key and lines[at].text > line.text:
            break
        at += 1
    while at and not lines[at - 1].text:
        at -= 1
    lines.insert(at, line)


def finished(lines: Sequence[PageLine], title: str) -> list[PageLine]:
    """With a title, blank lines round its headings, and no empty section. Nothing, if it says nothing."""
    body = [line for line in lines if line.own or (line.text and line.key != "#")]
    if not any(line.derived_from for line in body):
        return []
    done = [] if body[0].text.startswith("# ") else [PageLine(text=f"# {title}", key="#")]
    for line, following in zip(body, [*body[1:], None], strict=True):
        if line.key.startswith("##") and (following is None or following.key.startswith("##")):
            continue
        if done and done[-1].text and line.text and "#" in (line.text[0], done[-1].text[0]):
            done.append(PageLine(text=""))
        done.append(line)
    return done
