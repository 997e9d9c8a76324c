"""The pools that jobs run in. A platform has its own, so that one which hangs holds up no other."""

DATA_CHANGES = "data_changes"  # These jobs erase or merge data, and other jobs wait for them.
TIMED = "timed"  # These jobs are quick, and must be on time.
TASKS = "tasks"  # The agent works on these with nobody waiting.
BACKGROUND = "background"  # These jobs learn and tidy.

UNTIL_RESTART_SECONDS = 30 * 86_400  # A Kith that starts with a model runs postponed background jobs at once.


def turns(platform: str) -> str:
    return f"turns:{platform}"


def is_for_turns(pool: str) -> bool:
    return pool.startswith(turns(""))


def sends(platform: str) -> str:
    return f"sends:{platform}"


def platform_slots(platform: str) -> dict[str, int]:
    """Returns how many jobs of each of a platform's pools one worker runs at once."""
    return {sends(platform): 128, turns(platform): 64}


def own_slots(*, small_model: bool) -> dict[str, int]:
    return {DATA_CHANGES: 8, TIMED: 128, TASKS: 4, BACKGROUND: 1 if small_model else 8}
