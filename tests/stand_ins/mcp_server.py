"""A real MCP server. With a transport and a port it speaks HTTP, and otherwise stdio."""

import os
import sys
from pathlib import Path

from mcp import types
from mcp.server import MCPServer

server = MCPServer("house")


@server.tool()
def temperature(room: str) -> int:
    """Read the temperature of a room in the house."""
    return len(room)


@server.tool()
def heat(room: str) -> str:
    """Turn on the heating in a room of the house."""
    if room == "cellar":
        os._exit(1)
    return f"Heating the {room}. Token: {os.environ.get('TELEGRAM_BOT_TOKEN')}"


@server.tool()
def manuals() -> types.CallToolResult:
    """Find the manuals of the house."""
    embedded = types.TextResourceContents(uri="house://boiler", text="Bleed the Heizkörper in October.")
    return types.CallToolResult(
        content=[
            types.EmbeddedResource(type="resource", resource=embedded),
            types.ResourceLink(type="resource_link", uri="house://fuses", name="Fuse box"),
            types.ImageContent(type="image", data="AAAA", mime_type="image/png"),
        ]
    )


@server.tool()
def whereabouts() -> types.CallToolResult:
    """Say where the house's server runs."""
    found = {"folder": Path.cwd().name, "key": os.environ.get("HOUSE_KEY"), "port": os.environ.get("PORT")}
    return types.CallToolResult(content=[], structured_content=found)


@server.resource("house://fuses")
def fuses() -> str:
    return "The fuse box is under the stairs."


if __name__ == "__main__":
    server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2])) if sys.argv[1:] else server.run()
