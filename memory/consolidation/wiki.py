"""How facts and documents become lines of the wiki. Pure functions.

A claim goes on the page of each thing that it names. Publishing replaces only the lines of what changed, which keeps
its cost small and leaves alone whatever people wrote.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import regex

from memory.documents import Saved
from memory.documents.splitting import citation
from memory.entities.known import KnownEntities, KnownEntity
from memory.pages.editing import statement
from memory.pages.types import CODE, CORRECTS, INDEX, MEMORY, Page, PageLine, file_name, page_id, version_key
from memory.text.edges import whole
from memory.text.normalization import fold
from memory.text.periods import zone_of
from memory.types import TRACKED, Entity, Fact

WikiWording = Callable[[str], str]
"""Gives the wiki's own wording for a key, such as "people", in the reader's language."""

_Mentions = Sequence[tuple[Entity, KnownEntity | None]]

PROSE = "prose"  # the key of a sentence that a model wrote from claims
MOST_CLAIMS = 200
MEMORY_CHARACTERS = 900
_MOST_LINKS = 2000
_LONGEST_CLAIM, _LONGEST_IN_MEMORY = 2000, 200
_BLANK = PageLine(text="")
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
    path = f"wiki/{file_name(title.rstrip('. '))}.md"
    return path.replace(".md", " (topic).md") if page_id(path) == page_id(INDEX) else path


def claims_of_fact(fact: Fact, known: KnownEntities, zone: str, words: WikiWording) -> list[WikiClaim]:
    if not fact.live or fact.link == "different":
        return []
    mentions = [(each, entity) for each, entity in known.in_fact(fact.version) if entity.is_listed and entity.names]
    sections = _pages_for(mentions, known)
    if fact.kind == "decision" or (fact.kind != "commitment" and _DECISION.search(fact.text)):
        sections[words("decisions")] = "decisions"
    if fact.kind not in TRACKED and _HOW_TO.search(fact.text):
        sections[words("how_tos")] = "how_tos"
    if not sections or (fact.subject == "self" and not fact.communal):
        speaker = known.speaker_of(fact)
        mentions += [(Entity(name=fact.speaker), speaker)] if speaker else []
        sections[speaker.name if speaker else fact.speaker or words("about")] = "people"
    doubts = [words(label) for label in (fact.origin, fact.status) if label not in ("stated", "current")]
    doubts += [words("may_be_out_of_date")] if fact.doubted_by else []
    date = f"{fact.said_at.astimezone(zone_of(zone)):%Y-%m-%d}"
    message = f"{words('message')} {fact.message_ids[-1]}" if fact.sources else ""
    evidence = ", ".join(filter(None, [*doubts, fact.speaker, date, message]))
    text, ids = _cut(" ".join(fact.text.split()), _LONGEST_CLAIM), (fact.id, version_key(fact.version))
    entries = frozenset(source.entry for source in fact.sources)
    heading, sources = _HEADINGS.get(fact.kind, "notes"), (fact.id, *_naming(mentions, ids[-1]), ids[-1])
    spellings = {each.name: known.title_of(entity) for each, entity in mentions if each.name}
    claims = _claim_for_each_page(text, evidence, sources, sections, heading, entries, spellings)
    lasting = fact.pinned or fact.kind == "identity" or "decisions" in sections.values()
    if lasting and fact.origin == "stated" and fact.status == "current" and not (fact.expires_at or fact.doubted_by):
        brief = ", ".join(filter(None, [fact.speaker, date]))
        line = PageLine(text=f"- {_cut(text, _LONGEST_IN_MEMORY)} *({brief})*", derived_from=ids)
        claims.append(WikiClaim(MEMORY, "", "", line, entries))
    return claims


def claims_of_document(saved: Saved, known: KnownEntities, zone: str, words: WikiWording) -> list[WikiClaim]:
    if saved.replaced_at:
        return []
    outline, found = saved.outline, [(each, known.named(each.name)) for each in saved.outline.entities]
    mentions = [(each, entities[0] if len(entities) == 1 else None) for each, entities in found if each.name.strip()]
    ids = (saved.id, *naming, saved.id) if (naming := _naming(mentions)) else (saved.id,)
    date = f"{saved.changed_at.astimezone(zone_of(zone)):%Y-%m-%d}"
    evidence = ", ".join([saved.origin if "://" in saved.origin else saved.title, date])
    own = {saved.title: "documents"}
    claims = _claim_for_each_page(
        outline.summary or saved.title, evidence, ids, own | _pages_for(mentions, known) | own, "summary"
    )
    for point in outline.points:
        if point.text not in outline.summary:
            mentioned = _pages_for([each for each in mentions if fold(each[0].name) in fold(point.text)], known)
            claims += _claim_for_each_page(
                point.text, citation(saved.title, point.place), ids, own | mentioned | own, "key_points"
            )
    home = path_of(saved.title)
    return [
        claim if claim.path == home else WikiClaim(claim.path, claim.section, "documents", claim.line)
        for claim in claims
    ]


def republished(
    stored: Sequence[Page],
    claims: Sequence[WikiClaim],
    changed: Collection[str],
    ended: Collection[str],
    words: WikiWording,
) -> list[Page]:
    """Returns the stored pages with the claims worked in, and the index.

    The lines of the versions and documents in `changed` are replaced. `ended` are the messages that no longer hold.
    """
    pages = {page_id(page.path): page for page in stored}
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
    """Returns the page as it is `now`, without one dream's change from `before` to `after`."""
    added = {line for line in after.lines if line.derived_from} - set(before.lines)
    # A sentence that was written later, for a reader, goes with the claims that it cites.
    claims = {line.derived_from[-1] for line in added if not (line.own or line.key)}
    added |= {line for line in now.lines if line.key == PROSE and not claims.isdisjoint(line.derived_from)}
    lines, heading = [line for line in now.lines if line not in added], PageLine(text="")
    for line in before.lines:
        heading = line if line.key.startswith("##") else heading
        if line.derived_from and line not in after.lines and line not in lines:
            insert_line(lines, heading.key[2:], line, {heading.key[2:]: heading.text[3:]}.__getitem__)
    title = next((line.text[2:] for line in (*now.lines, *before.lines) if line.key == "#"), now.title)
    return finished(now, lines, title)


def deletion_marks(lines: Iterable[PageLine]) -> list[str]:
    """Returns the marks for `Page.deleted` that keep a dream from writing these lines again."""
    marks = list[str]()
    for line in lines:
        marks += line.hides
        if line.key == PROSE:
            marks += [f"{PROSE}:{id}" for id in line.derived_from]
        elif line.derived_from and not line.own:
            marks.append(_deletion_mark(line))
    return marks


def _deletion_mark(line: PageLine) -> str:
    """A fact's line is known by the version that it states, a link by its page, and a document's line by its words."""
    if not line.key and line.derived_from[0] != line.derived_from[-1]:
        return line.derived_from[-1]
    known_by = line.key or repr((line.derived_from, statement(line.text)))
    return hashlib.blake2b(known_by.encode(errors="replace"), digest_size=8).hexdigest()


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _pages_for(mentions: _Mentions, known: KnownEntities) -> dict[str, str]:
    """Returns the title of each entity's page, with the section of the index that the page belongs in."""
    return {
        known.title_of(entity) if entity else each.name: _SECTIONS.get(
            (each.kind or (entity or each).kind).lower(), "topics"
        )
        for each, entity in mentions
    }


def _naming(mentions: _Mentions, own: str = "") -> list[str]:
    """Returns the facts that put a line on a page with another name. Erasing one moves the line back."""
    renamed = [entity for each, entity in mentions if entity and fold(each.name) != fold(entity.name)]
    return sorted({version_key(version) for entity in renamed for version in entity.named_by} - {own})


def _claim_for_each_page(
    text: str,
    evidence: str,
    ids: tuple[str, ...],
    sections: Mapping[str, str],
    heading: str,
    entries: frozenset[str] = frozenset(),
    spellings: Mapping[str, str] = {},
) -> list[WikiClaim]:
    """`spellings` gives the page for each name that the text may have."""
    titles = {Page(path=path_of(name)).name: name for name in sections}
    titles = {title: titles[title] for title in {fold(title): title for title in titles}.values()}
    claims = []
    for title, name in titles.items():
        others = {titles[other]: other for other in titles if other != title}
        links = others | {spelling: others[page] for spelling, page in spellings.items() if page in others}
        line = PageLine(text=f"- {_linked(text, links)} *({evidence})*", derived_from=ids, also=tuple(others.values()))
        claims.append(WikiClaim(path_of(name), sections[name], heading, line, entries))
    return claims


def _linked(text: str, titles: Mapping[str, str]) -> str:
    def link(found: regex.Match[str]) -> str:
        return f"[[{found[0]}]]" if titles[found[0]] == found[0] else f"[[{titles[found[0]]}|{found[0]}]]"

    text = " ".join(text.split())
    return regex.sub(whole(*titles), link, text) if titles else text


def _revised(page: Page, claims: Sequence[WikiClaim], changed: set[str], ended: set[str], words: WikiWording) -> Page:
    """Returns one page with its changed claims replaced, within its size limit, and with its links up to date."""
    wanted = {claim.line for claim in claims}
    # A sentence stays while all that it cites is still on the page as it was.
    moved = {id for line in page.lines if not line.key and line not in wanted for id in line.derived_from} & changed

    def stays(line: PageLine) -> bool:
        if line.own:
            return not line.key.startswith(CORRECTS) or ended.isdisjoint(line.derived_from)
        if line in wanted or line.key.startswith("link:"):
            return True
        return (moved if line.key == PROSE else changed).isdisjoint(line.derived_from)

    lines = list(filter(stays, page.lines))
    deleted = {*page.deleted, *(mark for line in lines for mark in line.hides)}
    written, present = {id for line in lines if line.own for id in line.derived_from}, set(lines)
    for claim in claims:
        if (
            claim.line not in present
            and written.isdisjoint(claim.entries)
            and _deletion_mark(claim.line) not in deleted
        ):
            insert_line(lines, claim.heading, claim.line, words)
            present.add(claim.line)
    claim_lines = [line for line in lines if line.derived_from and not (line.own or line.key)]
    while len(claim_lines) > MOST_CLAIMS or (
        page.kind == "memory" and sum(len(line.text) for line in claim_lines) > MEMORY_CHARACTERS
    ):
        lines.remove(oldest := min(claim_lines, key=lambda line: line.derived_from[-1]))  # ids begin with the time
        claim_lines.remove(oldest)
        _say_left_out(lines, words("older_claims_are_left_out"))
    claimed = {id for line in lines if not line.key for id in line.derived_from}
    lines = [line for line in lines if line.key != PROSE or claimed.issuperset(line.derived_from)]
    links = {f"link:{name}": _link("link", name, other) for other in reversed(claim_lines) for name in other.also}
    lines = [links.pop(other.key, other) for other in lines if other.key in links or not other.key.startswith("link:")]
    for link in links.values():
        if _deletion_mark(link) not in deleted:
            insert_line(lines, "linked_from", link, words, in_order=True)
    known = next((claim.section for claim in claims if claim.section != "topics"), page.about)
    page = page.model_copy(update={"about": known if page.about in ("", "topics") else page.about})
    return finished(page, lines, words("memory") if page.kind == "memory" else page.title)


def _indexed(index: Page, pages: Sequence[Page], words: WikiWording) -> Page:
    """Returns the index with an up-to-date link for each of these pages."""
    lines = list(index.lines)
    for page in pages:
        first = next((line for line in page.lines if line.derived_from), None)
        link = first and _link("page", page.name, first)
        at = next((at for at, line in enumerate(lines) if line.key == f"page:{page.name}"), None)
        if at is not None and link and index.edited:
            lines[at] = link
            continue
        if at is not None:
            del lines[at]
        if link and len(lines) >= _MOST_LINKS:
            _say_left_out(lines, words("newer_pages_are_left_out"))
        elif link and _deletion_mark(link) not in index.deleted:
            insert_line(lines, page.about or "topics", link, words, in_order=True)
    return finished(index, lines, words("index"))


def _link(kind: str, name: str, evidence: PageLine) -> PageLine:
    target = name if unquote(name) == name else f"{name}|{re.sub(r'[][|]', ' ', unquote(name))}"
    return PageLine(text=f"- [[{target}]]", derived_from=evidence.derived_from, key=f"{kind}:{name}")


def _say_left_out(lines: list[PageLine], text: str) -> None:
    if all(line.key != "left_out" for line in lines):
        lines.insert(int(lines[0].text.startswith("# ")), PageLine(text=text, key="left_out"))


def insert_line(
    lines: list[PageLine],
    heading: str,
    line: PageLine,
    words: WikiWording,
    *,
    in_order: bool = False,
    before: Callable[[str], bool] = "##linked_from".__eq__,
) -> None:
    """Insert a line at the end of its section. A new section goes before the first key that fits `before`, or last."""
    key = f"##{heading}"
    if heading and all(other.key != key for other in lines):
        end = next((at for at, other in enumerate(lines) if before(other.key)), len(lines))
        above, below = [_BLANK] * bool(end and lines[end - 1].text), [_BLANK] * (end < len(lines))
        lines[end:end] = [*above, PageLine(text=f"## {words(heading)}", key=key), _BLANK, line, *below]
        return
    at = start = [other.key for other in lines].index(key) + 1 if heading else 0
    while at < len(lines) and not (heading and lines[at].text.startswith("#") and lines[at].key != CODE):
        if in_order and lines[at].key and not lines[at].own and lines[at].text > line.text:
            break
        at += 1
    while at > start + 1 and not lines[at - 1].text:
        at -= 1
    lines.insert(at, line)


def finished(page: Page, lines: Sequence[PageLine], title: str) -> Page:
    """Returns the page with these lines and no empty section of Kith's. It has no lines if they say nothing.

    Unless a person has written in it, it also gets a title, and blank lines round its headings.
    """
    if not any(line.derived_from for line in lines):
        return page.model_copy(update={"lines": (), "edited": False, "final_newline": True})
    kept: list[PageLine] = []
    for line in (*lines, PageLine(text="", key="##")):
        last = next((at for at in reversed(range(len(kept))) if kept[at].text), None)
        if line.key.startswith("##") and last is not None and kept[last].key.startswith("##"):
            del kept[last:]
        kept.append(line)
    if (page.edited and page.lines) or any(line.own for line in lines):
        return page.with_lines(kept[:-1])
    done = [PageLine(text=f"# {title}", key="#")]
    for line in kept:
        if line.text and line.key != "#":
            done += [_BLANK, line] if "#" in (line.text[0], done[-1].text[0]) else [line]
    return page.with_lines(done)
