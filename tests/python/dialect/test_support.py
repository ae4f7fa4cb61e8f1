"""The support page is current, and what it lists gives NumPy's results."""

import itertools
import os
from collections import defaultdict

import numpy as np
import pytest

import tenon
from tests.support.cases import TYPES, Case, Element, find_errors, get_program
from tests.support.support_page import PAGE, render, survey

SWEEPS_ALL = os.environ.get("TENON_SWEEP") == "all"


@pytest.fixture(scope="module")
def found():
    return survey()


def test_page_is_current(found):
    assert PAGE.read_text() == render(found), "run `make support`"


if SWEEPS_ALL:

    @pytest.mark.parametrize("element", TYPES, ids=lambda t: t.name)
    def test_every_op(found, element):
        cases = [c for t, c, verdict, _ in found.samples if (t, verdict) == (element, "accepted")]
        assert not (errors := find_errors(cases)), "\n".join(errors)

else:

    def test_every_op_on_one_type(found):
        accepted = defaultdict(list)
        for _, case, verdict, _ in found.samples:
            if verdict == "accepted":
                accepted[case.op].append(case)
        random = np.random.default_rng(0)
        cases = [choices[random.integers(len(choices))] for choices in accepted.values()]
        assert not (errors := find_errors(cases)), "\n".join(errors)


MIXED = [Element(name) for name in ("i1", "i4", "ui8", "f8E4M3FN", "f64", "complex<f32>")]


def test_products_of_mixed_types():
    """The verifier lets them differ, as JAX does."""
    numbers = "dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>"
    ones = np.eye(5, 3), np.eye(3, 11)
    cases = [
        Case(
            "stablehlo.dot_general",
            [a[5, 3].of(ones[0]), b[3, 11].of(ones[1])],
            c[5, 11],
            np.matmul,
            numbers,
        )
        for a, b, c in itertools.product(MIXED, repeat=3)
    ]
    assert not find_errors(cases[:: 1 if SWEEPS_ALL else 17])


@pytest.mark.parametrize("name", ["f6E2M3FN", "f6E3M2FN"])
def test_every_f6_has_its_bits(name):
    t, piece = Element(name), Element("ui2")
    bits = np.arange(64, dtype=np.uint8)
    values, pieces = t.decode(bits.view(t.dtype)), bits[:, None] >> [0, 2, 4] & 3
    x, y = t[64].of(values), piece[64, 3].of(pieces)
    op = "stablehlo.bitcast_convert"
    assert not find_errors([Case(op, x, y, lambda _: pieces), Case(op, y, x, lambda _: values)])


def test_random_f6_has_the_low_bits_of_a_word():
    state, algorithm = Element("ui64")[2].of(7), "rng_algorithm = #stablehlo<rng_algorithm PHILOX>"
    cases = [
        Case("stablehlo.rng_bit_generator", state, [state, Element(name)[40]], None, algorithm)
        for name in ("f6E2M3FN", "ui8")
    ]
    _, narrow, _, wide = tenon.compile(get_program(cases), cache=False)(*[np.uint64([7, 7])] * 2)
    np.testing.assert_array_equal(narrow.view(np.uint8), wide & 63)


def test_batch_norm_of_more_elements_than_its_type_can_count():
    f16 = Element("f16")
    x, features = f16[70000, 1].of(np.tile([[1], [3]], (35000, 1))), f16[1].of(1)
    three = [x, features, features]
    config = "epsilon = 0.0 : f32, feature_index = 1"
    case = Case("stablehlo.batch_norm_training", three, three, lambda x, *_: (x - 1, 2, 1), config)
    assert not find_errors([case])
