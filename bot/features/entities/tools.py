"""The model's tool for saying that two names are one person or thing, or are not."""

from pydantic import Field

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.features.entities.handlers import EntityHandlers


class MergeOrSplitNames(ToolInput):
    """Record that two names are the same person or thing, or are different ones."""

    name: str = Field(min_length=1, description='With the relation if two have it: "brother Sam"')
    other: str = Field(min_length=1, description="If they are the same, the proper name")
    same: bool


def create_tool(handlers: EntityHandlers) -> Tool:
    async def run(call: ToolContext, given: MergeOrSplitNames) -> ToolResult:
        await handlers.link_names(call.turn, given.name, given.other, "same" if given.same else "different")
        return ToolResult("Kith has told them the outcome.", shown_to_person=True)

    return tool_on_request("merge_or_split", MergeOrSplitNames, run, Permission.CHANGE, seconds=300, confirms=True)
