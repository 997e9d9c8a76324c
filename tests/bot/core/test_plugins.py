import pytest

from bot.core import ChatCommand, Choice, Container, EventBus, Handler, Payload, Plugin, Question, Subscription, say
from bot.core.events import MessageLogged, SpaceIdle
from bot.core.ports import Reminders
from bot.core.registry import PluginRegistry


class Vote(Payload):
    stored_as = "test.vote"

    stars: int


async def test_a_plugin_adds_a_command_whose_button_carries_a_typed_payload(offline):
    async def ask(turn, _):
        say(turn, Question("How many?", choices=[Choice("Five", Vote(stars=5))]))

    async def count(turn, vote):
        say(turn, "*" * vote.stars)

    offline.kith.get(PluginRegistry).add(Plugin(commands=[ChatCommand("vote", ask)], actions=[Handler(Vote, count)]))

    await offline("/vote")
    assert (await offline.press("Five")).text == "*****"


async def test_an_events_type_decides_whether_it_is_handled_in_a_transaction(offline, store):
    seen = []

    async def note(event):
        seen.append((type(event), store.in_transaction))

    registry, events = PluginRegistry(offline.kith.models), offline.kith.get(EventBus)
    registry.add(Plugin(subscriptions=[Subscription(MessageLogged, note), Subscription(SpaceIdle, note)]))
    events.registry = registry

    await events.publish(MessageLogged(None))
    await events.publish(SpaceIdle(None))
    with pytest.raises(RuntimeError, match="inside a transaction"):
        await store.transaction(lambda: events.publish(SpaceIdle(None)))
    assert seen == [(MessageLogged, True), (SpaceIdle, False)]


async def test_no_two_plugins_register_the_same_stored_name(offline):
    plugins = offline.kith.get(PluginRegistry).plugins
    for kind in ("actions", "jobs"):
        names = [handler.payload.stored_as for plugin in plugins for handler in getattr(plugin, kind)]
        assert len(names) == len(set(names)) > 10


def test_a_port_that_nothing_provides_is_named():
    with pytest.raises(LookupError, match="Nothing provides Reminders"):
        Container()[Reminders]
