"""Random programs give the specification's answers, and a wrong answer would be noticed."""

import pytest

from tests.generator.check import check
from tests.generator.generate import generate
from tests.generator.shrink import shrink
from tests.support.opt_tool import opt


@pytest.mark.parametrize("seed", range(60))
def test_program_agrees(seed):
    assert check(generate(seed)) is None, f"python -m tests.generator {seed} shrinks it"


@pytest.mark.parametrize("seed", range(60, 75))
def test_canonicalized_program_agrees(seed):
    assert (
        check(generate(seed), lambda text: opt("--canonicalize", source=text.encode()).decode())
        is None
    )


def test_a_seed_always_gives_the_same_program():
    assert str(generate(5)) == str(generate(5)) != str(generate(6))


def find_caught(old, new):
    """A program that fails when Tenon is given `new` in place of `old`, and the test for that."""

    def fails(program):
        failure = check(program, lambda text: text.replace(old, new))
        return failure is not None and failure.way != "refused"

    programs = (program for program in map(generate, range(500)) if old in str(program))
    return next(program for program, _ in zip(programs, range(4)) if fails(program)), fails


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("stablehlo.minimum", "stablehlo.maximum"),
        ("comparison_direction LT", "comparison_direction LE"),
        ("stablehlo.tanh", "stablehlo.sine"),
        ("window_reversal = array<i1: false", "window_reversal = array<i1: true"),
    ],
)
def test_a_wrong_op_is_caught(old, new):
    program, _ = find_caught(old, new)
    assert check(program) is None


def test_a_failure_shrinks_to_its_cause():
    program, fails = find_caught('"stablehlo.subtract"', '"stablehlo.add"')
    assert [op.name for op in shrink(program, fails).main.ops] == ["stablehlo.subtract"]
