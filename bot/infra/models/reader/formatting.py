"""Writes talk and facts out for a model. What people wrote is always quoted, so it cannot pass for another's line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from memory import Entry, Fact, Passage
from memory.text.periods import zone_of

OTHER_CHARACTERS = 400
NAME_CHARACTERS = 60
_CONTEXT_CHARACTERS = 600


def as_sections(sections: Mapping[str, Sequence[str]]) -> str:
    return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)


def talk_sections(passage: Passage) -> dict[str, list[str]]:
    """Numbers the passage's lines from 1. Kith's replies to new messages stand among them."""
    with_roles = {entry.id: entry.speaker for stretch in passage.to_summarise for entry in stretch}
    lines = [entry.model_copy(update={"speaker": with_roles.get(entry.id, entry.speaker)}) for entry in passage.lines]
    new = {entry.id for entry in passage.messages}
    lines = [entry if entry.id in new else as_context(entry) for entry in lines]
    first_new = next(index for index, entry in enumerate(lines) if entry.id in new)
    conversations = list(dict.fromkeys(entry.conversation for entry in lines))
    numbers = {entry.id: number for number, entry in enumerate(lines, 1)}
    return {
        "KNOWN FACTS": [f"- {_by(fact) if lines[0].room else ''}{described(fact)}" for fact in passage.known],
        "PARTS TO SUMMARISE": [
            f"Part {part}: lines {_ranges(sorted(numbers[entry.id] for entry in stretch))}"
            for part, stretch in enumerate(passage.to_summarise, 1)
        ],
        "EARLIER TALK": list(transcript(lines[:first_new], 1, conversations)),
        f"NEW MESSAGES, {'in a group' if lines[0].room else 'in private'}": list(
            transcript(lines[first_new:], first_new + 1, conversations)
        ),
    }


def as_context(entry: Entry) -> Entry:
    return entry.model_copy(update={"text": entry.text[:_CONTEXT_CHARACTERS]})


def transcript(entries: Sequence[Entry], first_number: int = 1, conversations: Sequence[str] = ()) -> Iterator[str]:
    """Yields numbered lines, with the speaker's date and time zone wherever those change."""
    last_day = ""
    for number, entry in enumerate(entries, first_number):
        at = entry.at.astimezone(zone_of(entry.zone))
        if (day := f"[{at:%A %Y-%m-%d}, {entry.zone}]") != last_day:
            yield (last_day := day)
        thread = f" (thread {conversations.index(entry.conversation) + 1})" if len(conversations) > 1 else ""
        speaker = "Assistant" if entry.role in ("assistant", "notice") else _name(entry.speaker)
        yield f"{number}. {at:%H:%M}{thread} {speaker}: {quoted(entry.text)}"


def described(fact: Fact) -> str:
    labels = [f"{fact.subject}: {fact.attribute}"] if fact.attribute else []
    labels += [" = ".join(map(_name, each.names)) for each in fact.entities if each.aliases][-1:]
    return quoted(fact.text[:OTHER_CHARACTERS]) + (f" ({'; '.join(labels)})" if labels else "")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _by(fact: Fact) -> str:
    return f"{_name(fact.speaker)} said "


def _name(speaker: str) -> str:
    return " ".join(speaker.replace('"', "").split())[:NAME_CHARACTERS] or "Speaker"


def _ranges(numbers: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
