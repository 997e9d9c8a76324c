import pytest


async def family_in(talk):
    """It is Wednesday 10 March 2027. Lena is a child, and does not chat."""
    await talk.room("family", "sarah", "jonas", "helga", admins=["sarah"])
    await talk("/listen on", "sarah", room="family")

    async def in_room(text, user="sarah", **fields):
        return await talk(text, user, room="family", **fields)

    async def agenda(when="next 14 days", user="sarah", room="family"):
        return [line for line in (await talk(f"/agenda {when}", user, room=room)).text.splitlines() if line]

    talk.in_room, talk.agenda = in_room, agenda
    return talk


@pytest.fixture
async def family(offline):
    return await family_in(offline)


@pytest.fixture
async def family_with_model(talk):
    return await family_in(talk)
