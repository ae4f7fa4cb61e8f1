"""Runs tests/unit/MpiTest.cpp, which needs mpirun."""

import re

import pytest

from tests.support.mpirun import fail, succeed
from tests.support.paths import ROOT

SOURCE = (ROOT / "tests/unit/MpiTest.cpp").read_text()
ALONE = re.findall(r"^TEST\((Leaving|Failure|OwnMpi), (\w+)\)", SOURCE, re.MULTILINE)
TCP = ["--mca", "btl", "self,tcp"]


def check(pattern, *options, ranks=3):
    output = succeed(
        ranks, *options, "tenon-mpi-tests", f"--gtest_filter={pattern}", "--gtest_color=no"
    )
    assert len(re.findall(r"PASSED +\] [1-9]", output)) == ranks, output


@pytest.mark.parametrize("pattern", ["Messages.*", *map(".".join, ALONE)])
def test_in_shared_memory(pattern):
    check(pattern)


@pytest.mark.parametrize(
    "pattern", ["Messages.*:Leaving.Delivers*-*Gigabytes:*Late*", "*.ByCancelling", "*.ReachesAll*"]
)
def test_over_tcp(pattern):
    check(pattern, *TCP)


@pytest.mark.parametrize("ranks", [1, 3])
def test_unbound_ranks_share_the_processors(ranks):
    check("Threads.*", "--bind-to", "none", ranks=ranks)


def test_a_send_that_cannot_be_withdrawn_ends_the_job():
    output = fail(3, "tenon-mpi-tests", "--gtest_filter=Abort.*")
    assert "error: rank 0 failed: the call was cancelled" in output and "Failure" not in output
