"""Sort the SDK's errors by what the caller should do, and keep the token, which is in every URL, out of sight."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from telegram import error

from adapters.channel import Misconfigured
from adapters.events import BadFormatting, DeliveryError, Refused, TryLater
from adapters.telegram.reading import seconds

WRONG_TOKEN = "Telegram does not accept TELEGRAM_BOT_TOKEN. Get the token from @BotFather."
_ABOUT_FORMATTING = re.compile(r"entit|url|user not found", re.IGNORECASE)  # a mention is an entity too
_TOKEN_IN_URL = re.compile(r"/bot[^/\s]+")


@contextmanager
def translate_errors(*, signing_in: bool = False) -> Iterator[None]:
    """Turns the SDK's errors into Kith's. The order matters, since BadRequest and TimedOut are NetworkErrors too."""
    try:
        yield
    except (error.InvalidToken, error.EndPointNotFound):  # `do_api_request` reports a bad token as the second.
        # While sending, a message should wait for a corrected token and not be dropped.
        raise (Misconfigured if signing_in else TryLater)(WRONG_TOKEN) from None
    except error.RetryAfter as limit:
        raise TryLater("Telegram's rate limit was reached", seconds(limit.retry_after)) from None
    except error.Conflict:
        raise TryLater("another program is receiving this Telegram bot's messages; stop one of the two") from None
    except (error.BadRequest, error.Forbidden, error.ChatMigrated) as refusal:
        kind = BadFormatting if _ABOUT_FORMATTING.search(refusal.message) else Refused
        raise kind(f"Telegram refused: {_without_token(refusal.message)}") from None
    except error.TelegramError as failure:
        if isinstance(failure.__cause__, DeliveryError):
            raise failure.__cause__ from None
        raise TryLater("Telegram's server failed") from None


def hide_tokens_in_logs() -> None:
    logging.getLogger("telegram.Bot").addFilter(_hide_token)


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = _without_token(record.getMessage()), None
    return True


def _without_token(text: str) -> str:
    return _TOKEN_IN_URL.sub("/bot<token>", text)
