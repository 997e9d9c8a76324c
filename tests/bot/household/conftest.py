import pytest

from adapters.channel import Membership
from tests.stand_ins.radicale import Radicale


async def family_of(talk):
    """Sarah, Tom and Mia share the listened room "family". Add a name to `talk.left` to take them out of it."""
    talk.left = set()

    async def standing(room, account):
        return (
            Membership.ABSENT
            if account.id in talk.left
            else Membership.ADMIN
            if account.id == "Sarah"
            else Membership.MEMBER
        )

    talk.session.channel.membership = standing
    await talk("/listen on", user="Sarah", room="family")
    for name in ("Tom", "Mia"):
        await talk("hi", user=name, room="family", addressed=False)
    return talk


@pytest.fixture
async def home(start, site):
    return await family_of(await start(model="none", allowed_hosts=["127.0.0.1"], max_passed_on_per_hour=6))


@pytest.fixture
async def home_with_model(talk):
    return await family_of(talk)


@pytest.fixture
async def radicale(tmp_path):
    async with Radicale.running(tmp_path / "radicale") as server:
        yield server
