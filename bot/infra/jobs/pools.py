"""The pools that jobs run in. A platform has its own, so that one which hangs holds up no other."""

DATA_CHANGES = "data_changes"  # erasing and merging, which other jobs wait for
TIMED = "timed"  # quick, and must be on time
TASKS = "tasks"  # the agent, working with nobody waiting
BACKGROUND = "background"  # learning and tidying

UNTIL_RESTART_SECONDS = 30 * 86_400  # a Kith that starts with a model runs postponed background jobs at once


def turns(platform: str) -> str:
    return f"turns:{platform}"


def is_for_turns(pool: str) -> bool:
    return pool.startswith(turns(""))


def sends(platform: str) -> str:
    return f"sends:{platform}"


def platform_slots(platform: str) -> dict[str, int]:
    """How many jobs of each pool one worker runs at once."""
    return {sends(platform): 128, turns(platform): 64}


def own_slots(*, small_model: bool) -> dict[str, int]:
    return {DATA_CHANGES: 8, TIMED: 128, TASKS: 4, BACKGROUND: 1 if small_model else 8}
