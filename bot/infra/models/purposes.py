"""What each kind of model call is for, and how much it may spend."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

Value = TypeVar("Value")

ALL, BACKGROUND = "all", "background"  # A setting may name these groups as well as single purposes.


@dataclass(frozen=True)
class Purpose:
    effort: str  # It says how long the model may reason: "off", "low", or "default" for as long as it would unasked.
    output_tokens: int  # Providers count the reasoning in this limit too.
    is_background: bool = False  # Nobody waits for it and no safety check rests on it, so a cheap model may do it.


PURPOSES = {
    # Someone waits for these.
    "chat": Purpose("low", 16_000),
    "choose_tool": Purpose("off", 2_000),
    "look": Purpose("low", 8_000),
    "time": Purpose("low", 4_000),
    "meeting": Purpose("low", 16_000),
    "catch_up": Purpose("low", 8_000),
    "changes": Purpose("low", 8_000),
    "standup": Purpose("low", 2_000),
    "revise": Purpose("low", 4_000),
    "faq": Purpose("low", 4_000),
    "check": Purpose("low", 2_000),
    # These are safety checks.
    "check_claims": Purpose("default", 16_000),
    "check_request": Purpose("default", 16_000),
    "judge_repeats": Purpose("default", 16_000),
    # Nobody waits for these.
    "extract": Purpose("low", 16_000, is_background=True),
    "letter": Purpose("low", 16_000, is_background=True),  # Its sender waits, but code checks each line.
    "judge": Purpose("low", 4_000, is_background=True),
    "follow": Purpose("low", 8_000, is_background=True),
    "notice": Purpose("low", 8_000, is_background=True),
    "summarise": Purpose("off", 4_000, is_background=True),
    "outline": Purpose("off", 8_000, is_background=True),
    "write_page": Purpose("off", 8_000, is_background=True),
    "persona": Purpose("off", 4_000, is_background=True),
    "skill": Purpose("low", 8_000, is_background=True),
    "trial": Purpose("low", 8_000, is_background=True),
}
_OF_A_PLUGIN = Purpose("low", 8_000)


def purpose_named(name: str) -> Purpose:
    return PURPOSES.get(name, _OF_A_PLUGIN)


def set_for(name: str, setting: Mapping[str, Value]) -> Value | None:
    """Returns what the owner has set for a purpose, or else for its group."""
    keys = (name, BACKGROUND, ALL) if purpose_named(name).is_background else (name, ALL)
    return next((setting[key] for key in keys if key in setting), None)
