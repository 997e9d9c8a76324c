"""What a provider's error means for Kith."""

import re
from http import HTTPStatus

from pydantic_ai import exceptions as failures

from bot.infra.models.errors import Declined, KeyRefused, NoCredit, Outage, Rejected, TooLong, Unsupported

_CAUSES: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    (failures.ModelNotFoundError, "the provider has no model of that name"),
    (failures.ModelRateLimitError, "the provider's rate limit was reached"),
    (failures.ModelUnavailableError, "the provider is overloaded"),
    ((failures.ModelTimeoutError, failures.ModelRequestTimeout), "the model took too long"),
    (failures.ModelConnectionError, "the provider cannot be reached"),
]


def translate_error(error: Exception) -> Exception:
    """Turns a provider's error into Kith's. Its text is not passed on, since it can quote the request."""
    if isinstance(error, failures.ModelContextWindowExceededError):
        return TooLong()
    if isinstance(error, failures.ContentFilterError):
        return Declined()
    status, words = getattr(error, "status_code", None), str(error)
    is_rejection = isinstance(error, failures.ModelRequestRejectedError)
    if is_rejection and re.search("does not support tools|support tool use", words):  # Ollama and OpenRouter say this.
        return Unsupported("the model cannot call tools; choose one that can")
    if status == HTTPStatus.FORBIDDEN and isinstance(error, failures.ModelAuthenticationError):
        rejection = Rejected("the provider refused the API key")  # A guardrail's block has this status too.
        rejection.is_about_the_key = True
        return rejection
    if isinstance(error, failures.ModelAuthenticationError):
        return KeyRefused()
    if isinstance(error, failures.ModelQuotaExceededError):
        return NoCredit()
    lacks_a_feature = "No endpoints found that" in words  # OpenRouter sends this as a 404
    for kind, cause in () if lacks_a_feature else _CAUSES:
        if isinstance(error, kind):
            return Outage(cause)
    if not is_rejection:
        return Outage(f"the provider failed (HTTP {status})" if status else "the provider's answer could not be read")
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return TooLong()
    return Rejected(f"the provider rejected the request{f' (HTTP {status})' if status else ''}")
