import asyncio

import pytest


@pytest.mark.timeout(0.2, func_only=True)
@pytest.mark.xfail(raises=(RuntimeError, pytest.fail.Exception), strict=True)
async def test_a_test_that_only_waits_is_ended_at_its_time_limit():
    await asyncio.sleep(5)
