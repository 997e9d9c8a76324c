"""Sums and dates, which models get wrong."""

import ast
import operator
from collections.abc import Callable
from datetime import date
from decimal import Decimal, DecimalException
from typing import Any

from dateutil.relativedelta import relativedelta

from bot.core import Fault, ToolFailed

_LARGEST_COUNT = 10**7
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "round": lambda number, places=0: Decimal(number).quantize(Decimal(1).scaleb(-_whole(places)), "ROUND_HALF_UP"),
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": Decimal.sqrt,
    "date": date.fromisoformat,
    "days": lambda count: relativedelta(days=_whole(count)),
    "weeks": lambda count: relativedelta(weeks=_whole(count)),
    "months": lambda count: relativedelta(months=_whole(count)),
    "years": lambda count: relativedelta(years=_whole(count)),
}


def calculate(expression: str) -> str:
    try:
        value = _evaluate(ast.parse(expression.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError, RecursionError) as error:
        cause = "it is undefined or too large" if isinstance(error, DecimalException) else "it is not valid"
        raise ToolFailed(Fault.LOGIC, f"{cause}. Use numbers, + - * / % **, and {', '.join(_FUNCTIONS)}.") from None
    if isinstance(value, date):
        return f"{value:%A %Y-%m-%d}"
    return f"{value.days} days" if hasattr(value, "days") else str(value)


def _whole(number: Decimal) -> int:
    if abs(number) > _LARGEST_COUNT:
        raise OverflowError
    return int(number)


def _evaluate(node: ast.expr) -> Any:
    """Evaluates an expression. Decimals have a fixed precision, so no power can take long."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return Decimal(str(number))
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.Call(ast.Name("date"), [ast.Constant(value=str() as day)], []):
            return _FUNCTIONS["date"](day)
        case ast.Call(ast.Name(name), arguments, []):
            return _FUNCTIONS[name](*map(_evaluate, arguments))
    raise ValueError
