"""The sentences at the top of a wiki page. A model writes them from the page's claims, and code checks each one.

A sentence rests on the claims that it cites, so it leaves the page as soon as one of them changes or is erased.
"""

import re
from collections.abc import Sequence
from typing import Literal, Protocol, get_args

from memory.consolidation.wiki import PROSE, WikiWording, finished, insert_line
from memory.pages.editing import evidence_of, statement
from memory.pages.types import Page, PageLine
from memory.text.normalization import fold
from memory.text.terms import figures, names, terms
from memory.types import Record

ProseSection = Literal["state", "decided", "open_questions", "who"]

_MOST_CLAIMS = 40
_MOST_SENTENCES = 12
_LONGEST_SENTENCE = 400
_WORTH_PROSE = 2  # claims
_OWN_TERMS = 0.5  # the share of a sentence's terms that its evidence may lack


class Sentence(Record):
    section: ProseSection
    text: str
    claims: tuple[int, ...]
    """The positions, in `PageDraft.claims`, of the sentence's evidence."""


class PageDraft(Record):
    title: str
    written: tuple[str, ...]
    """What the page already says, and keeps."""
    claims: tuple[str, ...]
    """The claims that the page does not yet state in prose."""


class PageWriter(Protocol):
    async def write(self, draft: PageDraft) -> Sequence[Sentence]:
        """Raises `ModelUnavailable`."""


def uncited(page: Page) -> list[PageLine]:
    """Returns the claims that no sentence covers."""
    cited = {id for line in page.lines if line.key == PROSE for id in line.derived_from}
    claims = [line for line in page.lines if line.derived_from and not (line.own or line.key)]
    return [line for line in claims if line.derived_from[-1] not in cited]


def draft_of(page: Page) -> tuple[PageDraft, list[PageLine]] | None:
    """Returns a draft for the model and the lines that its claims came from, or None if there is nothing to write."""
    claims = [claim for claim in uncited(page) if f"{PROSE}:{claim.derived_from[-1]}" not in page.deleted][
        -_MOST_CLAIMS:
    ]
    written = [statement(line.text) for line in page.lines if line.key == PROSE or line.own]
    if page.about in ("documents", "how_tos") or not claims or len(claims) + len(written) < _WORTH_PROSE:
        return None
    texts = tuple(f"{statement(line.text)} ({evidence_of(line.text)})" for line in claims)
    return PageDraft(title=page.title, written=tuple(filter(None, written)), claims=texts), claims


def checked_line(sentence: Sentence, title: str, claims: Sequence[PageLine]) -> PageLine | None:
    """Returns the sentence as a line, or None unless its figures, names and most words are in the claims it cites."""
    text = " ".join(sentence.text.split()).lstrip("#-*+> ")
    if not text or len(text) > _LONGEST_SENTENCE or not sentence.claims:
        return None
    if not all(0 <= position < len(claims) for position in sentence.claims) or re.search(r"[\[\]<>]|://", text):
        return None
    cited = [claims[position] for position in dict.fromkeys(sentence.claims)]
    grounds = " ".join([title, *(f"{statement(line.text)} {_brief(line)}" for line in cited)])
    known, used = set(terms(grounds)), set(terms(text))
    has_new_name = any(fold(word) not in fold(grounds) for name in names(text) for word in re.findall(r"\w+", name))
    if figures(text) - figures(grounds) or has_new_name or len(used - known) > _OWN_TERMS * len(used):
        return None
    evidence = "; ".join(dict.fromkeys(map(_brief, cited)))
    ids = tuple(dict.fromkeys(id for line in cited for id in line.derived_from))
    shown = tuple(dict.fromkeys(id for line in claims for id in line.derived_from if id not in ids))
    return PageLine(text=f"{text} *({evidence})*", derived_from=ids, shown=shown, key=PROSE)


def with_sentences(page: Page, sentences: Sequence[tuple[ProseSection, PageLine]], words: WikiWording) -> Page:
    """Returns the page with each sentence at the end of its section. The sections go before the claims."""
    lines, earlier = list(page.lines), set[str]()
    for section in get_args(ProseSection):
        earlier.add(f"##{section}")
        for its_section, line in sentences[:_MOST_SENTENCES]:
            if its_section == section:
                insert_line(lines, section, line, words, before=lambda key: key[:2] == "##" and key not in earlier)
    return finished(page, lines, page.title)


def for_reading(page: Page) -> Page:
    """Returns the page without the claims that the prose covers."""
    if not any(line.key == PROSE for line in page.lines):
        return page
    left = set(uncited(page))
    lines = [line for line in page.lines if line.own or line.key or not line.text or line in left]
    return finished(page, lines, page.title)


def _brief(claim: PageLine) -> str:
    """Returns who said it and when, without the id of the message."""
    evidence = evidence_of(claim.text)
    dated = re.match(r".*\d{4}-\d\d-\d\d", evidence)
    return dated[0] if dated else evidence
