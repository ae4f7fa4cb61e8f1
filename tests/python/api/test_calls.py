"""Arguments and results."""

from concurrent.futures import ThreadPoolExecutor

import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.programs import ELEMENTS, binary, identity

M = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def add():
    return tenon.compile(binary(shape="2x3xf32"))


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        read_only,
        jnp.asarray,
        OnlyDlpack,
        lambda m: OnlyDlpack(np.asfortranarray(m)),
        lambda m: m.astype(">f4"),
        lambda m: m[::-1].copy()[::-1],
        lambda m: np.frombuffer(b"\0" + m.tobytes(), m.dtype, offset=1).reshape(m.shape),
    ],
)
def test_any_layout(add, convert):
    result = add(convert(M), M)
    assert type(result) is np.ndarray and result.flags.writeable
    np.testing.assert_array_equal(result, 2 * M, strict=True)


def test_every_element_type():
    arrays = [np.array([1, 0.5, 1]).astype(name) for name in ELEMENTS.values()]
    results = tenon.compile(identity(*(f"3x{name}" for name in ELEMENTS)))(*arrays)
    assert [(r.dtype, r.tobytes()) for r in results] == [(a.dtype, a.tobytes()) for a in arrays]


def test_narrow_floats_from_jax_and_dlpack():
    x = jnp.array([1.5, -2], jnp.bfloat16)
    result = tenon.compile(binary(shape="2xbf16"))(x, OnlyDlpack(x))
    assert result.dtype == x.dtype and result.tolist() == [3, -4]


def test_scalars():
    result = tenon.compile(binary(shape="i64"))(np.longlong(2), np.array(3))
    assert (result.shape, result.dtype, result) == ((), np.int64, 5)


def test_no_results_and_empty_results():
    assert tenon.compile(identity())() == ()
    assert tenon.compile(identity("0x3xf32"))(M[:0]).shape == (0, 3)


def test_sizes_known_only_at_the_call():
    f = tenon.compile(binary(shape="?x64xf32"))
    assert f.workspace_bytes is None
    for rows in 1, 1000, 0, 500:
        x = np.arange(rows * 64, dtype=np.float32).reshape(rows, 64)
        np.testing.assert_array_equal(f(x, x), 2 * x, strict=True)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([M], "(?=.*1)(?=.*2).*argument"),
        ([M, M, "extra"], "(?=.*3)(?=.*2).*argument"),
        ([M, M.T], "argument 1(?=.*3x2xf32)(?=.*2x3xf32)"),
        ([M.ravel(), M], "argument 0(?=.*<6xf32)(?=.*2x3xf32)"),
        ([M, M.astype(float)], "argument 1(?=.*2x3xf64)(?=.*2x3xf32)"),
        ([M, M.astype(object)], "argument 1 is an array of object; expected .*2x3xf32"),
        ([M, M.view("V4")], "argument 1 is an array of .V4"),
        ([M.tolist(), M], "argument 0 is of type list; expected .*2x3xf32"),
        ([M, None], "argument 1 is of type NoneType"),
    ],
)
def test_wrong_arguments(add, arguments, message):
    with pytest.raises(tenon.Error, match=message):
        add(*arguments)


def test_large_results_share_no_memory_while_they_live():
    f = tenon.compile(binary(shape="100000xf32"))
    one = np.ones(100_000, np.float32)
    view = f(one, one)[5:]
    results = [f(one, n * one) for n in range(3)]
    del f
    assert (view == 2).all() and [set(result) for result in results] == [{1}, {2}, {3}]


def test_compiles_and_calls_from_several_threads():
    module = tenon.parse(binary("multiply", "50000xf32"))
    shared = tenon.compile(module)

    def work(n):
        x = np.full(50_000, n, np.float32)
        own = tenon.compile(module if n % 2 else binary("multiply", "50000xf32"))
        return all((f(x, x) == n * n).all() for f in [own, shared] * 50)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))
