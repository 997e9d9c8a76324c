"""The model's calculator."""

from pydantic import Field

from bot.core import Permission, ToolContext, ToolInput, tool
from bot.features.calculator.service import calculate


class Calculate(ToolInput):
    """Exact arithmetic: round(84.5/3, 2), date("2027-01-31")+months(1), date("2027-05-01")-date("2027-03-10")."""

    expression: str = Field(max_length=500)


async def _calculate(_: ToolContext, given: Calculate) -> str:
    return calculate(given.expression)


CALCULATE = tool("calculate", Calculate, _calculate, Permission.READ, brief='as date("2027-01-31")+months(1)')
