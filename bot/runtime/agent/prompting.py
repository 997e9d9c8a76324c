"""What the model is shown. The stable part comes first, so that providers' caches hit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from adapters.events import Message
from bot.core.context import Asker
from bot.core.plugin import Briefing
from bot.core.turn import Turn
from bot.infra.i18n import shortened
from bot.infra.models import ChatMessage, Tier
from bot.infra.prompts import prompt
from memory import Context, Entry, Item, redact
from memory.text.speech import seeks_knowledge

_MEMORY_TOKENS = {Tier.FULL: 1100, Tier.STARTER: 350, Tier.NONE: 1100}
_STARTER_CHARACTERS = 1200


@dataclass(frozen=True)
class Scene:
    """All that goes before the latest message."""

    instructions: str
    window: list[ChatMessage]
    notes: str
    rests_on: list[str]
    tainted: bool


async def set_scene(turn: Turn, text: str, answering: Sequence[str]) -> Scene:
    """`answering` are the log entries behind `text`, which the window then leaves out."""
    core, tier = turn.core, turn.core.models.tier
    # Asking the platform who is in which room takes time, which only a question is worth.
    scope = await turn.search_scope() if seeks_knowledge(text) else turn.scope
    context = await core.memory.context(scope, turn.conversation, text, budget=_MEMORY_TOKENS[tier], zone=turn.zone)
    briefings = await turn.briefings(text)
    window = [entry for entry in context.window if entry.id not in answering]
    recalled = tuple(item for item in context.recalled if item.id not in answering)
    turn.recalled = recalled
    turn.drew_on_before = next((entry.rests_on for entry in window[::-1] if entry.role == "assistant"), ())
    stable = [briefing.text for briefing in briefings if briefing.stable]
    quoted = turn.event.quoted if isinstance(turn.event, Message) else None
    full, asked_for = tier is Tier.FULL, recalled if seeks_knowledge(text) else ()
    authors = {*(entry.person for entry in window if entry.role == "person"), *(item.person for item in recalled)}
    return Scene(
        instructions="\n\n".join([*stable, prompt(__package__, "full" if full else "starter")]),
        window=_lines(window, turn),
        notes=_notes(turn, context, recalled, briefings, quoted) if full else _short_notes(turn, context, asked_for),
        rests_on=[
            *context.rests_on,
            *(fact.id for fact in context.safety),
            *(i for b in briefings for i in b.rests_on),
        ],
        tainted=bool(quoted or turn.attachments or authors - {turn.person.id})
        or any(briefing.untrusted for briefing in briefings)
        or any(item.kind == "passage" for item in recalled),
    )


def opening(turn: Turn, scene: Scene, text: str, more_notes: Sequence[str] = ()) -> list[ChatMessage]:
    """The context note, and the message itself."""
    if turn.core.models.tier is not Tier.FULL:
        said = redact(text[:_STARTER_CHARACTERS])
        return [ChatMessage(role="user", text=f"{scene.notes}\n\n{said}" if scene.notes else said)]
    message = ChatMessage(role="user", text=spoken(turn, text), images=tuple(turn.images))
    return [note(scene.notes, *more_notes), message]


def spoken(turn: Turn, text: str) -> str:
    return f"{turn.person.name}: {redact(text)}" if turn.room else redact(text)


def note(*parts: str) -> ChatMessage:
    body = re.sub(r"</?\s*context\s*>", "", "\n".join(parts), flags=re.IGNORECASE)  # stored text cannot end the note
    return ChatMessage(role="user", text=f"<context>\n{body}\n</context>")


def item_note(asker: Asker, item: Item) -> str:
    day = f"{item.at.astimezone(asker.now.tzinfo):%Y-%m-%d}"
    who = item.speaker
    label = {"message": f"{who} said", "reply": f"{who or 'Kith'} said", "fact": f"fact, from {who or 'them'}"}.get(
        item.kind, item.kind
    )
    status = "" if item.status == "current" else f", {item.status}"
    if item.until:  # the first moment at which it no longer holds
        status += f", until {(item.until - timedelta(seconds=1)).astimezone(asker.now.tzinfo):%Y-%m-%d}"
    if item.event_at and not item.all_day:  # a bare date is in its words, and would shift in another zone
        status += f", takes place {item.event_at.astimezone(asker.now.tzinfo):%a %Y-%m-%d %H:%M}"
    return f"- [{day}, {label}{status}] {shortened(item.text, 900 if item.kind == 'passage' else 400)}"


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
    turn: Turn, context: Context, recalled: Sequence[Item], briefings: Sequence[Briefing], quoted: str | None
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
            *(briefing.text for briefing in briefings if briefing.text and not briefing.stable),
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
