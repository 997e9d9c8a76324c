"""What a number of tokens would cost at a model's listed price."""

from functools import lru_cache

from bot.infra.models.choice import ModelChoice

_TOKENS_A_REQUEST = 10_000  # Some models cost more a token in a very long request.


def listed_price(choice: ModelChoice, input_tokens: int, output_tokens: int) -> float | None:
    """Returns US dollars, or None if the price is not known. The first call is slow, so make it in a thread."""
    if choice.is_free:
        return 0
    rates = _rates(choice.name)
    return None if rates is None else input_tokens * rates[0] + output_tokens * rates[1]


@lru_cache(maxsize=16)
def _rates(name: str) -> tuple[float, float] | None:
    from genai_prices import Usage, calc_price

    provider, _, model = name.partition(":")
    usage = Usage(input_tokens=_TOKENS_A_REQUEST, output_tokens=_TOKENS_A_REQUEST)
    for provider_id in (provider, None):  # A compatible server may serve another provider's model.
        try:
            price = calc_price(usage, model, provider_id=provider_id)
        except LookupError:
            continue
        return float(price.input_price) / _TOKENS_A_REQUEST, float(price.output_price) / _TOKENS_A_REQUEST
    return None
