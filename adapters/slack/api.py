"""Slack's Web API, which reports most failures as HTTP 200 with `ok: false`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from slack_sdk.errors import SlackApiError, SlackRequestError

from adapters.channel import Misconfigured
from adapters.common.http import connection_errors
from adapters.events import BadFormatting, InDoubt, Refused, TryLater

_BAD_TOKEN = {
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
}
_PASSING = {"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org"}
_MAY_HAVE_WORKED = {"internal_error", "fatal_error"}

SlackPayload = dict[str, Any]


class NotVisible(Refused):
    """Slack answered that the channel or the user does not exist, or is hidden from Kith."""


class StillStreaming(Refused):
    """Slack answered that a message cannot be edited until its stream has been stopped."""


_REFUSALS: dict[str, type[Refused]] = {
    **dict.fromkeys(("channel_not_found", "user_not_found", "user_not_visible"), NotVisible),
    "streaming_state_conflict": StillStreaming,
}


@contextmanager
def translate_errors(checking: str | None = None) -> Iterator[None]:
    """Turns the SDK's errors into Kith's. A bad token is `TryLater`, unless `checking` names it as being tried."""
    try:
        with connection_errors("Slack"):
            yield
    except SlackRequestError:
        raise TryLater("Slack did not take the upload") from None
    except SlackApiError as failure:
        response = failure.response
        status = getattr(response, "status_code", None) or response.status
        data = getattr(response, "data", None)
        code = data.get("error", "") if isinstance(data, dict) else ""
        if status == 429 or code in _PASSING:
            headers = {name.lower(): value for name, value in response.headers.items()}
            raise TryLater(f"Slack asked to wait ({code or status})", float(headers.get("retry-after", 1))) from None
        if code in _BAD_TOKEN:
            reason = f"Slack does not accept {checking or 'SLACK_BOT_TOKEN'} ({code}). Copy it from api.slack.com/apps."
            raise (Misconfigured if checking else TryLater)(reason) from None
        if code in _MAY_HAVE_WORKED or status == 504:
            raise InDoubt(f"Slack failed part-way ({code or status})") from None
        if status >= 500:
            raise TryLater(f"Slack's server failed (HTTP {status})") from None
        kind = BadFormatting if "blocks" in code else _REFUSALS.get(code, Refused)
        raise kind(f"Slack refused: {code or status}") from None


async def call(method: Callable[..., Awaitable[Any]], **arguments: Any) -> Any:
    with translate_errors():
        return await method(**arguments)


def next_cursor(page: Any) -> str | None:
    """Returns the next page's cursor. Only this shows whether more follows, since a page may be short or empty."""
    return (page.get("response_metadata") or {}).get("next_cursor") or None
