import pytest


async def team_of(talk):
    await talk.room("team", "ana", "bo", "çy", admins=["ana"])
    return talk


@pytest.fixture
async def team(offline):
    return await team_of(offline)


@pytest.fixture
async def team_with_model(talk):
    return await team_of(talk)


def to(report, user=None, room=None):
    """All that was sent to a room, or to someone in private."""
    return "\n".join(each["text"] for each in report["sent"] if each["room"] == room and user in (None, each["user"]))
