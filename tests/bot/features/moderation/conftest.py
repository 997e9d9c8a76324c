import pytest

MEMBERS = ("mod", "ana", "bo", "troll")


@pytest.fixture
def in_room():
    """Returns a function that speaks in one room."""
    return lambda talk, room: lambda user, text=None, **more: talk(text, user, room=room, **more)


@pytest.fixture
async def home(offline, in_room):
    await offline.room("home", *MEMBERS, admins=["mod"])
    return in_room(offline, "home")


@pytest.fixture
async def server(offline, in_room):
    await offline.room("server", *MEMBERS, admins=["mod"])
    say = in_room(offline, "server")
    await say("mod", "/moderate on")
    return say
