"""Finds or installs Chromium. This needs no packages, so CI runs it while they are being installed."""

import os
import shutil
import subprocess


def chromium():
    """One on PATH. None stands for Playwright's own."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def install_from_debian():
    apt = ["apt-get", "-qq", "--yes", "--no-install-recommends"]
    if not chromium() and shutil.which("apt-get") and os.geteuid() == 0:
        print("Installing chromium")
        quietly = {"stdout": subprocess.DEVNULL, "env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}}
        subprocess.run([*apt, "update"], **quietly)
        subprocess.run([*apt, "install", "chromium"], **quietly)


if __name__ == "__main__":
    install_from_debian()
