"""Measures free disk space."""

import shutil
from pathlib import Path

LEAST_FREE = 2**30


def free_bytes(folder: Path) -> int:
    """Returns the free space on the folder's disk. The folder need not exist yet."""
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
