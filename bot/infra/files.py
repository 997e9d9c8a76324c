"""Small steps on files that several parts of Kith need."""

import os
from contextlib import suppress
from pathlib import Path


def is_same_path(one: Path | str, other: Path | str) -> bool:
    """Whether both exist and are one file or folder, through any links and mounts."""
    with suppress(OSError):
        return os.path.samestat(os.stat(one), os.stat(other))  # noqa: PTH116 (Path reads "" as the working folder)
    return False
