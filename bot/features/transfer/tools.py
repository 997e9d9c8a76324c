"""The model's tool for exporting a person's data."""

from dataclasses import dataclass

from bot.core import Permission, Tool, ToolContext, ToolInput, ToolResult, tool_on_request
from bot.core.context import WEB
from bot.features.transfer.service import TransferService


class ExportMyData(ToolInput):
    """Send the person all their data as a file, in their private chat."""


@dataclass
class TransferTools:
    service: TransferService

    def all(self) -> list[Tool]:
        return [tool_on_request("export_data", ExportMyData, self._export, Permission.CHANGE, confirms=True)]

    async def _export(self, call: ToolContext, _: ExportMyData) -> ToolResult:
        turn = call.turn.in_private_chat().unlogged

        async def change() -> ToolResult:
            await self.service.export_soon(turn)
            if turn.to.platform == WEB:
                return call.show_in(turn, turn.t("transfer.export_goes_to_chat"))
            return ToolResult("The file follows in their private chat.", shown_to_person=True)

        return await call.commit(change)
