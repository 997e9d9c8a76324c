"""What each kind of model call is for, and how much it may spend."""

from dataclasses import dataclass
from typing import Literal

Effort = Literal["off", "low", "medium", "high"]


@dataclass(frozen=True)
class Purpose:
    effort: Effort  # It says how long the model reasons before it answers.
    output_tokens: int  # Providers count the reasoning in this limit too.
    is_background: bool = False  # Nobody waits for it, and no safety check rests on it.


PURPOSES = {
    # Someone waits for these.
    "chat": Purpose("low", 16_000),
    "choose_tool": Purpose("off", 2_000),
    "look": Purpose("low", 8_000),
    "time": Purpose("low", 2_000),
    "catch_up": Purpose("low", 8_000),
    "changes": Purpose("low", 8_000),
    "revise": Purpose("low", 4_000),
    "check": Purpose("off", 2_000),
    # These are safety checks.
    "check_claims": Purpose("low", 4_000),
    "check_request": Purpose("medium", 8_000),
    "judge_repeats": Purpose("medium", 16_000),
    # Nobody waits for these.
    "extract": Purpose("low", 16_000, is_background=True),
    "judge": Purpose("low", 4_000, is_background=True),
    "track": Purpose("low", 8_000, is_background=True),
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
