"""What the model is shown. The stable part comes first, so that providers' caches hit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from adapters.events import Message
from bot.core import MembershipService, PromptSection, PromptService, Turn, item_note
from bot.infra.i18n import shortened
from bot.infra.models import ChatMessage, Models, Tier
from bot.infra.prompts import prompt
from memory import Context, Entry, Item, redact
from memory.memory import Memory
from memory.text.speech import seeks_knowledge
from memory.text.terms import terms

_MEMORY_TOKENS = {Tier.FULL: 1100, Tier.STARTER: 350, Tier.NONE: 1100}
_STARTER_CHARACTERS = 1200
_COPIED_WORDS = 4


@dataclass(frozen=True)
class PromptContext:
    """All that goes before the latest message."""

    instructions: str
    window: list[ChatMessage]
    notes: str
    shown: list[str]
    found: list[str]  # the ids among `shown` that bear on the request
    tainted: bool
    has_outside_text: bool  # a quotation, a file, a document or another person's words from elsewhere
    untrusted_replies: Sequence[str]  # earlier ones that may quote such text
    recalled: Sequence[Item]
    tags: list[str]
    earlier_tags: Sequence[str]  # those of Kith's previous reply here

    def echoes_untrusted(self, reply: str) -> bool:
        """A reply that copies an untrusted one is untrusted too. Any other is not, so that distrust does end."""
        return not _word_runs(reply).isdisjoint(
            run for earlier in self.untrusted_replies for run in _word_runs(earlier)
        )


@dataclass
class PromptBuilder:
    models: Models
    memory: Memory
    membership: MembershipService
    plugin_prompts: PromptService

    async def context(self, turn: Turn, text: str, answering: Sequence[str]) -> PromptContext:
        """`answering` are the log entries behind `text`, which the window then leaves out."""
        full, is_question = self.models.can.use_tools, seeks_knowledge(text)
        # Asking the platform who is in which room takes time, so it is done only for a question.
        scope = await self.membership.search_scope(turn) if is_question else turn.scope
        budget = _MEMORY_TOKENS[self.models.tier]
        context = await self.memory.context(scope, turn.conversation, text, budget=budget, zone=turn.zone)
        sections = await self.plugin_prompts.sections(turn, text)
        window = [entry for entry in context.window if entry.id not in answering]
        recalled = tuple(item for item in context.recalled if item.id not in answering)
        stable = [section.text for section in sections if section.stable]
        quoted = turn.event.quoted if isinstance(turn.event, Message) else None
        authors = {*(entry.person for entry in window if entry.role == "person"), *(item.person for item in recalled)}
        if full:
            notes = _notes(turn, context, recalled, sections, quoted)
        else:
            notes = _short_notes(turn, context, recalled if is_question else ())
        shown = [*context.shown, *(id for section in sections for id in section.shown)]
        has_outside_text = bool(quoted or turn.attachments) or any(
            item.kind == "passage" or item.person not in (None, turn.person.id) for item in recalled
        )
        untrusted_replies = [
            *(entry.text for entry in window if entry.untrusted),
            *(episode.summary for episode in context.episodes if episode.untrusted),
        ]
        return PromptContext(
            instructions="\n\n".join([*stable, prompt(__package__, "full" if full else "starter")]),
            window=_lines(window, turn),
            notes=notes,
            shown=[id for id in dict.fromkeys(shown) if id not in answering],
            found=[*context.derived_from, *(id for section in sections for id in section.recalled)],
            tainted=has_outside_text
            or bool(untrusted_replies or authors - {turn.person.id})
            or any(section.untrusted for section in sections),
            has_outside_text=has_outside_text,
            untrusted_replies=untrusted_replies,
            recalled=recalled,
            tags=[section.tag for section in sections if section.tag],
            earlier_tags=next(
                (str(entry.details.get("tags", "")).split() for entry in window[::-1] if entry.role == "assistant"), ()
            ),
        )

    def opening(self, turn: Turn, context: PromptContext, text: str, more_notes: Sequence[str]) -> list[ChatMessage]:
        """The context note, and the message itself."""
        if not self.models.can.use_tools:
            said = redact(text[:_STARTER_CHARACTERS])
            return [ChatMessage(role="user", text=f"{context.notes}\n\n{said}" if context.notes else said)]
        return [note(context.notes, *more_notes), ChatMessage(role="user", text=spoken(turn, text), images=turn.images)]


def spoken(turn: Turn, text: str) -> str:
    return f"{turn.person.name}: {redact(text)}" if turn.room else redact(text)


def note(*parts: str) -> ChatMessage:
    body = re.sub(r"</?\s*context\s*>", "", "\n".join(parts), flags=re.IGNORECASE)  # stored text cannot end the note
    return ChatMessage(role="user", text=f"<context>\n{body}\n</context>")


def _word_runs(text: str) -> set[tuple[str, ...]]:
    said = terms(text)
    return {tuple(said[start : start + _COPIED_WORDS]) for start in range(len(said) - _COPIED_WORDS + 1)}


def _lines(window: Sequence[Entry], turn: Turn) -> list[ChatMessage]:
    now = turn.now

    def said(entry: Entry) -> str:
        day = entry.at.astimezone(now.tzinfo).date()
        return f"{f'[{day}] ' if day != now.date() else ''}{f'{entry.speaker}: ' if turn.room else ''}{entry.text}"

    lines = [
        ChatMessage(role="assistant", text=entry.text)
        if entry.role == "assistant"
        else ChatMessage(role="user", text=said(entry))
        for entry in window
        if entry.text
    ]
    return lines[next((index for index, line in enumerate(lines) if line.role == "user"), len(lines)) :]


def _notes(
    turn: Turn, context: Context, recalled: Sequence[Item], plugin_sections: Sequence[PromptSection], quoted: str | None
) -> str:
    place = (
        f"the room {shortened(turn.room.title, 60)}, where everyone reads your reply" if turn.room else "a private chat"
    )
    sections = {
        "Style": [f"- {fact.text}" for fact in context.style],
        "Always keep in mind": [f"- {fact.text}" for fact in context.safety],
        "Earlier in this chat": [f"- [{each.ended_at:%Y-%m-%d}] {each.summary}" for each in context.episodes],
        "Remembered": [item_note(turn, item) for item in recalled],
        "Bring this up only if it helps": [item_note(turn, context.proactive)] if context.proactive else [],
        "The message replies to": [redact(shortened(quoted, 1000))] if quoted else [],
    }
    return "\n".join(
        [
            f"Now: {turn.now:%A %Y-%m-%d %H:%M} ({turn.zone}). {turn.person.name} is speaking, in {place}.",
            *(line for title, lines in sections.items() if lines for line in (f"{title}:", *lines)),
            *(section.text for section in plugin_sections if section.text and not section.stable),
        ]
    )


def _short_notes(turn: Turn, context: Context, recalled: Sequence[Item]) -> str:
    """A small model repeats whatever it is shown, so it gets only current things, and only for a question."""
    current = [item for item in recalled if item.status in ("current", "disputed") and item.kind != "reply"]

    def worded(item: Item) -> str:
        who = item.speaker if item.person != turn.person.id and item.speaker else "The user"
        text = shortened(item.text, 220)
        return {"fact": f"{who}: {text}", "message": f'{who} said on {turn.day(item.at)}: "{text}"'}.get(
            item.kind, text
        )

    lines = [*(f"The user: {fact.text}" for fact in (*context.safety, *context.style)), *map(worded, current[:4])]
    return "\n".join(["Notes:", *(f"- {line}" for line in dict.fromkeys(lines))]) if lines else ""
