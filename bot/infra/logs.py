"""Sets up logs that are safe to share: they hold no secret and nothing that a person said."""

import json
import logging
import sys
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler

from bot.infra.settings import Settings

_OWN_PACKAGES = ("adapters", "bot", "memory")


class RedactingFormatter(logging.Formatter):
    def __init__(self, secrets: Sequence[str], *, as_json: bool) -> None:
        super().__init__()
        self._secrets = sorted((secret for secret in secrets if len(secret) > 5), key=len, reverse=True)
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] in _OWN_PACKAGES:
            message = record.getMessage()
        else:  # A library may put a whole payload in its message, so only its file and line are kept.
            message = f"{record.name} reported a problem at {record.filename}:{record.lineno}"
        if record.exc_info and record.exc_info[1]:
            # An exception's message may also hold a payload, so only its type and traceback are kept.
            message += f"\n{''.join(traceback.format_tb(record.exc_info[2]))}{type(record.exc_info[1]).__name__}"
        for secret in self._secrets:
            message = message.replace(secret, "[secret]")
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        if self._as_json:
            return json.dumps({"at": at, "level": record.levelname.lower(), "logger": record.name, "message": message})
        return f"{at} {record.levelname.lower()}: {message}"


def configure(settings: Settings, *, to_file: bool = False) -> None:
    """Sets up logging. The terminal chat logs `to_file`, so that log lines do not interrupt the conversation."""
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if to_file:
        handler = RotatingFileHandler(
            settings.home / "chat.log", maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
        )
    handler.setFormatter(RedactingFormatter(settings.secrets, as_json=settings.log_format == "json"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.captureWarnings(True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(settings.log_level.upper())
