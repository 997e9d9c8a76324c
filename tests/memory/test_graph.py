from datetime import timedelta

import pytest

from memory import Entity


def person(name, role=""):
    return Entity(name=name, kind="person", role=role)


def place(name):
    return Entity(name=name, kind="place")


@pytest.fixture
async def told(ana, reader, clock):
    reader.finds("Sam moved to Porto.", "replaces", "My brother Sam lives in Leeds.")
    for text, subject, attribute, entities in [
        ("My brother Sam lives in Leeds.", "Sam", "home", [person("Sam", "brother"), place("Leeds")]),
        ("My colleague Sam plays chess.", "Sam", "hobby", [person("Sam", "colleague")]),
        ("Sam moved to Porto.", "Sam", "home", [person("Sam", "brother"), place("Porto")]),
        (
            "Katherine Diaz runs a bakery in Porto.",
            "Katherine Diaz",
            "work",
            [person("Katherine Diaz"), place("Porto")],
        ),
        ("Katherine is a pastry chef.", "Katherine", "job", [person("Katherine")]),
        ("Catherine Diaz bakes bread.", "Catherine Diaz", "hobby", [person("Catherine Diaz")]),
        ("Omar bakes cakes for a living.", "Omar", "job", [person("Omar")]),
        ("I studied in Beijing.", "self", "studied in", [place("Beijing")]),
        ("我想念北京。", "self", "misses", [place("北京")]),
    ]:
        reader.reads(text, subject=subject, attribute=attribute, entities=tuple(entities))
        await ana.says(text)
        clock.advance(timedelta(days=10))
    return ana.scope


async def test_aliases_join_and_two_people_called_sam_stay_two(memory, told):
    assert [node.role for node in await memory.graph.nodes(told, "Sam")] == ["brother", "colleague"]
    assert [node.role for node in await memory.graph.nodes(told, "my brother Sam")] == ["brother"]
    assert [len(node.facts) for node in await memory.graph.nodes(told, "Katherine")] == [2]
    assert [node.name for node in await memory.graph.nodes(told, "Catherine Diaz")] == [
        "Catherine Diaz",
        "Katherine Diaz",
    ]
    assert [node.aliases for node in await memory.graph.nodes(told, "Beijing")] == [("北京",)]


async def test_the_graph_answers_its_four_questions(memory, told, clock):
    async def around(**options):
        edges = await memory.graph.around(told, "my brother", **options)
        return [(edge.source, edge.relation, edge.target) for edge in edges]

    assert await around() == [("Sam", "home", "Porto")]
    assert await around(at=clock.now() - timedelta(days=85)) == [("Sam", "home", "Leeds")]
    assert [edge[1:] for edge in await around(hops=2)] == [("home", "Porto"), ("work", "Porto")]
    story = ["My brother Sam lives in Leeds.", "Sam moved to Porto."]
    assert [fact.text for fact in await memory.graph.timeline(told, "my brother")] == story
    assert [entry.text for entry in await memory.graph.evidence(told, "my brother")] == story
    assert (await memory.graph.similar(told, "Katherine"))[0].name == "Omar"


async def test_an_erased_fact_leaves_no_node(memory, ana, told):
    await ana.forgets("Omar")

    assert await memory.graph.nodes(told, "Omar") == []
