"""Failures that are somebody's to fix, as opposed to bugs."""

from pydantic import ValidationError


class SetupError(Exception):
    """Kith cannot run as it is set up. The message is one line that names the cause and the fix."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
