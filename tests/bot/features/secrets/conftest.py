import pytest


@pytest.fixture
def leaked(everything_stored, model):
    """Those of some values that are in the database in clear, or that a model has been sent."""

    async def leaked(*values):
        seen = await everything_stored() + "".join(request.text for request in model.requests).lower()
        return [value for value in values if value.lower() in seen]

    return leaked
