"""The people, places and things in a person's life."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from bot.entrypoints.web.drawing import graph_layout
from bot.entrypoints.web.visit import Visitor

router = APIRouter()


@router.get("/graph")
async def graph(visit: Visitor, name: Annotated[str, Query(max_length=200)] = "") -> Response:
    nodes = await visit.memory.graph.nodes(visit.scope)
    dots, ties = graph_layout(nodes)
    chosen = [node for node in nodes if node.name == name]
    return await visit.page("graph", nodes=nodes, dots=dots, ties=ties, chosen=chosen)
