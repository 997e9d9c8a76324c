import pytest

from bot.features.calculator.tools import CALCULATE
from bot.runtime.agent.plans import InvalidPlan, TaskPlan, steps_of, with_results

SUM = {"tool": "calculate", "arguments": {"expression": "1"}}


def checked(*steps):
    return steps_of(TaskPlan(steps=[{"goal": "g", **step} for step in steps]), "call", {"calculate": CALCULATE})


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([{"id": "a", "tool": "shell"}], "does not exist or is not permitted"),
        ([{"id": "a", "tool": "calculate", "arguments": {}}], "lacks expression"),
        ([{"id": "a", **SUM, "after": ["b"]}, {"id": "b", **SUM, "after": ["a"]}], "wait for each other"),
        ([{"id": "a", "part_of": "b"}, {"id": "b", "part_of": "a"}], "wait for each other"),
        ([{"id": "a"}, {"id": "b", **SUM, "part_of": "a", "after": ["a"]}], "wait for each other"),
        ([{"id": "a", "tool": "calculate", "arguments": {"expression": "{{z}}"}}], "z, which is no step"),
        ([{"id": "a", **SUM}, {"id": "a", **SUM}], "two steps are called a"),
        ([{"id": "all"}, *({"id": id, **SUM, "part_of": "all"} for id in "abcd")], "split it again"),
    ],
)
def test_a_bad_plan_is_refused_with_the_reason(steps, problem):
    with pytest.raises(InvalidPlan, match=problem):
        checked(*steps)


def test_a_leaf_inherits_what_its_larger_step_waits_for():
    steps = checked(
        {"id": "a", **SUM}, {"id": "later", "after": ["a"], "condition": "c"}, {"id": "b", **SUM, "part_of": "later"}
    )
    assert [(step.id, step.after, step.condition) for step in steps] == [("a", [], ""), ("b", ["a"], "c")]


def test_references_are_filled_and_never_invented():
    results = {"a": '[{"n": 4}]', "b": "five"}
    assert with_results({"x": ["{{a.0.n}}", "{{ b }} and {{a.0.n}}"]}, results) == {"x": [4, "five and 4"]}
    with pytest.raises(LookupError, match="not in any result"):
        with_results("{{a.1.n}}", results)
